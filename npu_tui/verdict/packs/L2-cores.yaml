# Between cores: how the work is spread, and what launching it costs.
schema: npu-tui.rules/1
rules:
  # First, so that it absorbs before any other rule does. From 80% on, no step measured on hardware gained over 1.08x.
  - id: L2_NEAR_FLOOR
    title: Near the limit of the chip, so stop tuning
    sentence: The chip needs {floor_us} for these shapes and types, which is {floor_pct} of the kernel's time.
    when: firm_floor_pct >= 80
    confidence: high
    cause: limit
    in_fix_list: false
    absorbs: [
      L2_IMBALANCE_SEVERE, L2_CORE_TAIL, L2_IMBALANCE_MILD, L2_UNDERUTILIZATION, L2_LAST_WAVE, L2_TINY_BLOCKS,
      L2_HEAD_OVERHEAD, L2_TINY_KERNEL, L2_DEPENDENCY_CHAIN, L1_MTE2_BOUND, L1_MTE1_BOUND, L1_CUBE_BOUND, L1_VEC_BOUND,
      L1_FIXP_BOUND, L1_MTE3_BOUND, L1_SCALAR_BOUND, L1_SERIAL_NO_OVERLAP, L1_SIDES_TAKE_TURNS,
      L1_LATENCY_SYNC_SUSPECT, L1_SMALL_PIECES, L0_ICACHE_MISS, L0_L2_LOW_HIT, L0_STALL_DOMINANT,
    ]
    ceiling: floor
    show: cores
    advice: [fuse-operators, narrower-type, less-work]
    notes:
      - when: floor_us > 0
        at_limit: true
        text: The ceiling is what tuning can still gain. The changes advised here move the floor itself.
      - when: floor_in_doubt == 1
        confidence: medium
        text: "Check this before you stop: {floor_doubt}"
      - when: compute_floor == 1
        title: The cube is near its peak, so stop tuning
        advice: [narrower-type, less-work]
      - when: streams_weights == 1
        advice: [quantise-weights, larger-batch]
      - when: memory_floor == 1
        title: Memory is near its peak, so stop tuning
      - when: [compute_floor == 0, memory_floor == 0, task_duration_us < 10]
        advice: [fuse-launches]
        futile: [narrower-type, less-work, fuse-operators]
    watch:
      when: firm_floor_pct >= 70
      text: The floor is {floor_pct} of the time already. Fusing or a narrower type would move the floor itself.

  - id: L2_STALLED_LAUNCH
    title: One stalled launch holds most of the time
    sentence: The longest of {launches} launches takes {longest_us}, and the median one {median_us}.
    when: stalled_pct > 50
    severity: by gain
    confidence: high
    ceiling: no stalls
    show: launches
    advice: [find-slow-launch]
    notes:
      # A model calls one operator on tensors of many sizes.
      - when: [in_model == 1, in_application == 1, longest_us < 100 * median_us]
        unless: type_bits > 0
        confidence: low
        text: The profile has no shapes, so the long launches may only have larger inputs. Collect at level 1 to tell.
      - when: stalled_launches > 1
        title: A few stalled launches hold most of the time
      - when: stalled_pct > 0
        text: Stalled launches take {stalled_pct} of the kernel's time. The other findings describe the median launch.
      - when: [longest_launch == 1, stalled_launches == 1]
        confidence: medium
        text: It is the first launch, so it may be a cold start. Warm up before collecting.
    watch:
      when: stalled_pct > 20
      text: Stalled launches take {stalled_pct} of the kernel's time. The longest takes {longest_us}.

  - id: L2_IMBALANCE_SEVERE
    title: Work is spread unevenly over the cores
    sentence: &uneven The slowest {side} core ({slowest}) takes {tail_ratio} the mean, and the task waits for it.
    when: [tail_ratio > 1.25, imbalance_pct > 30]
    # A microsecond is jitter, and evening out one side is no use while the other is the limit.
    unless: &nothing_to_even {any: [tail_us <= 1, ceiling < 1.05, side_pct < 50]}
    severity: by gain
    confidence: high
    cause: cores
    ceiling: even cores
    show: slowest core
    explains: [uneven-cores]
    notes:
      - &idle_blocks
        when: idle_blocks > 0
        text: "Blocks that get almost no work: {idle_blocks} of {block_dim}."
      - &halves
        when: two_cluster_gap_pct > 10
        unless: idle_blocks > 0
        text: The two halves of the cores differ by {two_cluster_gap_pct}. If their work is equal, one half is farther from its data in L2.

  - id: L2_CORE_TAIL
    title: A few cores finish late
    sentence: *uneven
    when: tail_ratio > 1.25
    unless: *nothing_to_even
    severity: by gain
    confidence: high
    cause: cores
    ceiling: even cores
    show: slowest core
    explains: [uneven-cores]
    notes: [*idle_blocks, *halves]

  - id: L2_IMBALANCE_MILD
    title: The cores are a little uneven
    sentence: *uneven
    when: [tail_ratio > 1.1, tail_ratio <= 1.25]
    unless: *nothing_to_even
    severity: by gain
    cause: cores
    ceiling: even cores
    show: slowest core
    explains: [uneven-cores]
    notes: [*idle_blocks, *halves]

  - id: L2_UNDERUTILIZATION
    title: Much of the chip is unused
    sentence: Work runs on only {working_cores} of the chip's {core_count} {side} cores.
    when: cores_used_pct <= 65
    unless: &pointless {any: [task_duration_us < 3, core_time_us < 2, ceiling < 1.1, side_pct < 50]}
    severity: by gain
    confidence: high
    cause: cores
    ceiling: all cores
    show: cores
    explains: [unused-cores]
    notes:
      - when: cores_used_pct > 50
        confidence: medium
        text: Over half of the cores work already. They may be enough to fill memory, or the tiles may not divide over more.
      - when: [cores_inferred == 1, simulated == 1]
        confidence: low
        text: The simulator's output has only these cores. With --core-id, it leaves the others out.
      - when: [cores_inferred == 1, simulated == 0]
        confidence: medium
        text: The profile has no block count. The cores are worked out from the cycles, the clock and the duration.
      - when: gm_peak_pct > 70
        confidence: low
        text: Memory already runs at {gm_peak_pct} of its peak, so more cores would mostly wait for it.
      - when: task_duration_us < 25
        confidence: medium
        text: The task is short, and every added core costs launch time. Try a few block counts.
      - when: most_cores > physical_cores
        confidence: medium
        text: The capture does not name the exact chip. Give it with --soc.
      - when: [idle_blocks > 0, block_dim > 0]
        text: "Blocks that get almost no work: {idle_blocks} of {block_dim}."
      - when: [idle_blocks > 0, simulated == 1]
        text: "Cores that are started and get almost no work: {idle_blocks}."
    watch:
      when: cores_used_pct <= 80
      unless: {any: [*pointless, sides == 2]}
      text: Work runs on {working_cores} of the chip's {core_count} {side} cores.

  - id: L2_LAST_WAVE
    title: The last wave of blocks leaves cores idle
    sentence: "{block_dim} blocks on {physical_cores} {side} cores fill only {wave_fill_pct} of their waves."
    when: wave_fill_pct < 80
    unless: {any: [task_duration_us < 3, ceiling < 1.1, side_pct < 50]}
    severity: by gain
    cause: cores
    ceiling: all cores
    show: cores
    explains: [uneven-cores]

  - id: L2_TINY_BLOCKS
    title: Too many blocks, each too small
    sentence: "{block_dim} blocks of about {wave_us} each repeat their set-up, and cannot overlap one another."
    # Starting a block costs a core about 1 us.
    when: {any: [[waves >= 8, wave_us < 10], [waves >= 4, wave_us < 5]]}
    unless: ceiling < 1.1
    severity: by gain
    cause: overlap
    absorbs: [L1_SCALAR_BOUND, L1_SERIAL_NO_OVERLAP, L1_LATENCY_SYNC_SUSPECT]
    ceiling: full overlap without SCALAR
    shrinks: [MTE2, MTE3, MTE1, FIXP]
    show: cores
    explains: [block-starts, scalar, pipes-wait]

  - id: L2_SHARED_CORES
    title: Another stream holds the cores
    sentence: Tasks of other streams run for {beside_us} of this task's {task_duration_us}, so its blocks wait for cores.
    when: shared_part_pct > 10
    severity: by gain
    cause: shared
    ceiling: its part
    show: launches
    explains: [shared-cores]

  - id: L2_HEAD_OVERHEAD
    title: Launch overhead takes {overhead_pct} of the task
    sentence: The cores run for {core_time_us} of a {task_duration_us} task; the other {overhead_pct} is outside them.
    when: overhead_pct > 30
    yields_to: [shared]
    severity: by gain
    cause: launch
    ceiling: no overhead
    show: cores
    explains: [launch, slow-cores]
    notes:
      - when: [core_time_is_mean == 1, overhead_us > 21]
        title: The average core finishes long before the task
        text: "{overhead_us} is more than a launch costs. This profile has only the mean core, so uneven cores are the more likely cause."
        futile: [fuse-launches, fewer-blocks, lighter-start]
      - when: [core_time_is_mean == 0, overhead_us > 21]
        title: "{overhead_pct} of the task passes outside the cores"
        text: "{overhead_us} is more than a launch usually costs. Blocks may start late, or the timed run was disturbed."
      - when: [launches == 1, in_application == 1]
        text: There is one launch only, so part of this may be a cold start.

  - id: L2_HOST_DISPATCH_BLOCK
    title: The device is idle before each launch
    sentence: The device idles for {host_dispatch_us} before a typical launch, which then runs for {task_duration_us}.
    when:
      any:
        - host_dispatch_pct > 100
        - [host_dispatch_us > 50, host_dispatch_pct > 30]
    # In a model, the rules for the run look into the gaps, and know more of the host.
    unless: {any: [in_model == 1, [firm_floor_pct >= 80, task_duration_us >= 25]]}
    severity: by gain
    cause: launch
    ceiling: no gaps
    in_fix_list: false
    show: launches
    advice: [fewer-host-syncs, capture-graph, fuse-launches]
    notes:
      # Issuing a task takes the host some tens of microseconds, so a longer kernel can hide it.
      - when: {any: [task_duration_us >= 25, host_dispatch_us > 1000]}
        confidence: low
        text: The gap comes from the program around the kernel, such as a benchmark that waits for each launch. It does not make the kernel slower.

  - id: L2_TINY_KERNEL
    title: Start-up takes much of this short kernel
    sentence: The task lasts {task_duration_us}, so starting the task and its cores matters more than any pipe.
    when: [task_duration_us < 10, {any: [task_duration_us < 5, core_time_us < 5]}]
    # Simulations use small shapes on purpose. A bound pipe is a finding of its own, however short the task.
    unless: {any: [simulated == 1, top_worker_pct > 70]}
    confidence: high
    cause: launch
    # In the first few microseconds SCALAR is busy setting up, and every cache is cold.
    absorbs: [L1_SCALAR_BOUND, L1_LATENCY_SYNC_SUSPECT, L1_ABOVE_FLOOR, L0_ICACHE_MISS, L0_L2_LOW_HIT]
    show: cores
    explains: [launch, scalar, pipes-wait]

  - id: L2_DEPENDENCY_CHAIN
    title: A chain of dependent tasks sets the time
    sentence: Tasks that must run one after another fill {chain_pct} of the run, however many cores are free.
    when: chain_pct >= 70
    severity: by gain
    confidence: high
    ceiling: perfect schedule
    show: timeline
    advice: [shorter-chain]
    watch:
      when: chain_pct >= 50
      text: The longest chain of tasks fills {chain_pct} of the run.

  - id: L2_CLOCK_THROTTLED
    title: The chip ran below its rated clock
    sentence: The cores ran at {clock_mhz}, where {rated_mhz} is rated.
    when: clock_pct <= 95
    severity: by gain
    confidence: high
    ceiling: rated clock
    advice: [restore-clock]
