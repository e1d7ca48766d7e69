# Inside a core: which pipe limits it. The edits come from the budget: see remedies.yaml and clues.yaml.
schema: npu-tui.rules/1
rules:
  - id: L1_MTE2_BOUND
    title: Loads (MTE2) limit the kernel
    sentence: The {side} cores load from global memory {mte2_pct} of the time.
    when:
      any:
        - mte2_pct > 80
        - [mte2_pct > 70, mte2_pct is busiest]
        - [mte2_pct > 70, scalar_pct is busiest]
        - [mte2_pct >= 60, mte2_pct is busiest, steady_pct >= 80]
        - [mte2_pct > 65, mte2_pct is busiest]
    <<: &bound
      unless: {any: [&short_side side_pct < 50, [busiest_pct <= 70, traced == 0, core_time_us < 5]]}
      severity: by gain
      confidence: high
      cause: pipe
      explains: [busiest-pipe]
      # A scalar unit is also busy while it polls or waits to issue to a full pipe.
      absorbs: [L1_SCALAR_BOUND]
    absorbs: &with_misses [L1_SCALAR_BOUND, L0_L2_LOW_HIT]
    ceiling: free MTE2
    show: MTE2
    notes:
      - &nearly_bound
        when: busiest_pct <= 70
        confidence: medium
        text: This is the busiest pipe, but it is idle for a third of the time. Waits may count as much as its work.
        unless: steady_pct >= 80
      - &memory_used_up
        when: [gm_least_pct > 80, gm_peak_pct <= 105, peaks_known == 1]
        title: Memory bandwidth is nearly used up
        text: Memory runs at {gm_peak_pct} of the chip's peak. Only moving fewer bytes helps.
        <<: &saturated
          at_limit: true
          advice: [fewer-bytes, stay-on-chip, fuse-operators, narrower-type]
          futile: [larger-copies, align-copies, stagger-addresses]
      - when: [mte2_peak_pct > 80, mte2_peak_pct <= 105, peaks_known == 1]
        title: Loads run near a core's peak bandwidth
        text: While busy, MTE2 moves {mte2_peak_pct} of what a core can. Only moving fewer bytes helps.
        <<: *saturated
      # Real kernels have beaten the listed rate of L2, so this alone is no reason to stop.
      - when: [l2_peak_pct > 80, l2_peak_pct <= 105, peaks_known == 1]
        title: L2 bandwidth is nearly used up
        text: The cores' traffic is {l2_peak_pct} of what L2 is listed to serve.
      - &vector_as_busy
        when: vector_pct > 80
        text: VECTOR is busy {vector_pct} too. Both use UB, and slow each other there.
      - when: &wide_range [traffic_pct >= 50, gm_peak_pct < 0.9 * traffic_pct]
        unless: &at_a_peak {any: [[gm_least_pct > 80, peaks_known == 1], l2_peak_pct > 80, mte2_peak_pct > 80]}
        confidence: medium
        text: >-
          Memory runs at {gm_peak_pct} to {traffic_pct} of its peak: the misses of L2 give the least, and all requests
          the most.
      - when: *wide_range
        unless: {any: [*at_a_peak, &has_shapes type_bits > 0]}
        collect: []
        text: >-
          Near the bottom of that range larger copies help, and near the top only fewer bytes do. Give --tensors and
          --op to see how many bytes memory must deliver.
      - when: [copy_bytes >= 16384, bulk_copy_bytes >= 65536, reloaded_pct < 2]
        text: Copies of {bulk_copy_bytes} move most of the bytes, and a core loads almost nothing twice.
        futile: [larger-copies, larger-tiles]
      - &unknown_copies
        when: library == 0
        unless: {any: [mte2_copy_bytes > 0, memory_rate_pct >= 80, gm_peak_pct > 80]}
        collect: [Memory]
        text: >-
          Small copies and repeated loads look the same here. The Memory counters of msprof op tell them apart: they
          give the bytes per copy, and the bytes in all.
      - &cold
        when: cold_floor_pct >= 70
        text: If no input starts in L2, memory alone needs {cold_floor_pct} of the time, and much less is left.
      - &crowded
        when: ceiling < 1.2
        unless: floor_pct >= 70
        text: Another pipe is nearly as busy, so both must shrink for a larger gain.
      - &steady
        when: [busiest_pct <= 70, steady_pct >= 80]
        confidence: medium
        text: Once started, it runs with no pause; the rest of the time is the pipeline filling and draining.
    watch:
      when: mte2_pct > 50
      unless: *short_side
      text: MTE2 is busy {mte2_pct} on the {side} cores.

  - id: L1_CUBE_BOUND
    title: Matrix arithmetic (CUBE) limits the kernel
    sentence: The cube unit is busy {cube_pct} of the time.
    when:
      any:
        - cube_pct > 80
        - [cube_pct > 70, cube_pct is busiest]
        - [cube_pct > 70, scalar_pct is busiest]
        - [cube_pct >= 60, cube_pct is busiest, steady_pct >= 80]
        - [cube_pct > 65, cube_pct is busiest]
    <<: *bound
    ceiling: free CUBE
    show: CUBE
    notes:
      - *nearly_bound
      - when: [cube_peak_pct > 80, cube_peak_pct <= 105]
        title: The cube runs near its peak
        text: It does {cube_peak_pct} of the operations that it can. Only less arithmetic helps.
        at_limit: true
        advice: [narrower-type, less-work]
        futile: [cube-shapes]
      - when: cube_peak_pct < 50
        unless: cores_used_pct < 80
        text: It does only {cube_peak_pct} of the operations that it can, so its instructions are small or of a slow type.
      - when: cube_pct > 0
        unless: {any: [cube_peak_pct >= 0, *has_shapes]}
        confidence: medium
        collect: [ArithmeticUtilization]
        text: >-
          A busy cube is the aim of a matmul, but small tiles keep it busy too. Give --tensors and --op to see how near
          to the peak it runs.
      - *crowded
      - *steady
    watch:
      when: cube_pct > 40
      unless: *short_side
      text: CUBE is busy {cube_pct}.

  - id: L1_VEC_BOUND
    title: Vector arithmetic limits the kernel
    sentence: The vector unit is busy {vector_pct} of the time.
    when:
      any:
        - vector_pct > 80
        - [vector_pct > 70, vector_pct is busiest]
        - [vector_pct > 70, scalar_pct is busiest]
        - [vector_pct >= 60, vector_pct is busiest, steady_pct >= 80]
        - [vector_pct > 65, vector_pct is busiest]
    <<: *bound
    ceiling: free VECTOR
    show: VECTOR
    notes:
      - *nearly_bound
      - when: simt == 1
        title: SIMT threads limit the kernel
        confidence: medium
      - when: mte2_pct > 80
        text: MTE2 is busy {mte2_pct} too. Both use UB, and slow each other there.
      - when: library == 0
        unless: conflict_pct >= 0
        collect: [ResourceConflictRatio]
        text: Useful instructions and bank conflicts look the same here. The ResourceConflictRatio counters tell them apart.
      - *crowded
      - *steady
    watch:
      when: vector_pct > 50
      unless: *short_side
      text: VECTOR is busy {vector_pct}.

  - id: L1_MTE3_BOUND
    title: Stores (MTE3) limit the kernel
    sentence: The {side} cores store results {mte3_pct} of the time.
    when:
      any:
        - mte3_pct > 80
        - [mte3_pct > 70, mte3_pct is busiest]
        - [mte3_pct > 70, scalar_pct is busiest]
        - [mte3_pct >= 60, mte3_pct is busiest, steady_pct >= 80]
        - [mte3_pct > 65, mte3_pct is busiest]
    <<: *bound
    absorbs: *with_misses
    ceiling: free MTE3
    show: MTE3
    notes:
      - *nearly_bound
      - *memory_used_up
      - when: [mte3_peak_pct > 80, mte3_peak_pct <= 105, peaks_known == 1]
        title: Stores run near a core's peak bandwidth
        text: While busy, MTE3 moves {mte3_peak_pct} of what a core can. Only moving fewer bytes helps.
        <<: *saturated
      - *vector_as_busy
      - when: library == 0
        unless: {any: [mte3_copy_bytes > 0, memory_rate_pct >= 80]}
        collect: [Memory]
        text: Small stores and unaligned ones look the same here. The Memory counters of msprof op give the bytes per store.
      - *cold
      - *crowded
      - *steady

  - id: L1_MTE1_BOUND
    title: Feeding the cube (MTE1) limits the kernel
    sentence: Operands move from L1 to L0 {mte1_pct} of the time.
    when:
      any:
        - mte1_pct > 80
        - [mte1_pct > 70, mte1_pct is busiest]
        - [mte1_pct > 70, scalar_pct is busiest]
        - [mte1_pct >= 60, mte1_pct is busiest, steady_pct >= 80]
        - [mte1_pct > 65, mte1_pct is busiest]
    <<: *bound
    ceiling: free MTE1
    show: MTE1
    notes:
      - *nearly_bound
      - when: [mte1_peak_pct > 80, mte1_peak_pct <= 105, peaks_known == 1]
        title: L1 to L0 runs near its peak bandwidth
        text: While busy, MTE1 moves {mte1_peak_pct} of what a core can. Only moving fewer bytes helps.
        at_limit: true
      - *crowded
      - *steady

  - id: L1_FIXP_BOUND
    title: Writing cube results (FIXP) limits the kernel
    sentence: Results move out of L0C {fixpipe_pct} of the time.
    when:
      any:
        - fixpipe_pct > 80
        - [fixpipe_pct > 70, fixpipe_pct is busiest]
        - [fixpipe_pct > 70, scalar_pct is busiest]
        - [fixpipe_pct >= 60, fixpipe_pct is busiest, steady_pct >= 80]
        - [fixpipe_pct > 65, fixpipe_pct is busiest]
    <<: *bound
    ceiling: free FIXP
    show: FIXP
    notes:
      - *nearly_bound
      - when: [fixpipe_peak_pct > 80, fixpipe_peak_pct <= 105, peaks_known == 1]
        title: Cube results leave near the peak bandwidth
        text: While busy, FIXP moves {fixpipe_peak_pct} of what a core can. Only moving fewer bytes helps.
        at_limit: true
        futile: [align-copies]
      - *crowded
      - *steady
    watch:
      when: fixpipe_pct > 15
      unless: {any: [*short_side, row_aligned == 1, library == 1]}
      text: FIXP is busy {fixpipe_pct}. Check that output addresses are aligned to 512 B.

  - id: L1_CUBE_UNUSED
    title: A matmul that never uses the cube
    sentence: The counters show no CUBE time, although the kernel multiplies matrices.
    when: cube_unused == 1
    unless: library == 1
    severity: critical
    ceiling: floor
    advice: [use-cube]
    notes:
      - when: cube_unused == 1
        text: The cube is far faster than the other units, so this edit comes before all others. An empty input looks the same.
        outranks: [busiest-pipe, unexplained, pipes-wait, sides-wait, scalar, block-starts, unused-cores, uneven-cores, launch]

  # Small pieces lengthen every pipe at once, so no single pipe bounds what larger ones gain.
  - id: L1_SMALL_PIECES
    title: The data moves in very small pieces
    sentence: Each copy has a fixed cost, and these are too small to be worth it.
    when: {any: [[copy_bytes < 1024, {any: [mte2_pct > 20, mte3_pct > 20]}], [copy_rate_pct < 10, mte2_pct > 20, mte3_pct > 20],
                 [row_bytes < 32, copy_rate_pct < 10]]}
    unless: {any: [task_duration_us < 10, copy_bytes >= 1024, library == 1, side_pct < 50]}
    severity: by gain
    ceiling: floor
    show: cores
    explains: [busiest-pipe, pipes-wait]
    advice: [larger-copies]

  # Where no pipe explains the time, the shapes still tell how much is left, and hint at the cause.
  - id: L1_ABOVE_FLOOR
    title: The kernel is well above its floor
    sentence: The chip needs {floor_us} for these shapes and types, which is only {floor_pct} of the kernel's time.
    when: floor_pct < 80
    unless:
      any:
        - task_duration_us < 5
        - unexplained_part_pct == 0
    yields_to: [limit, pipe, overlap, sides]
    explains: [unexplained]
    severity: by gain
    confidence: low
    ceiling: floor
    show: cores
    notes:
      - *cold
      - when: [compute_floor == 0, memory_floor == 0]
        text: Tuned kernels that are small, scattered or bound by vector work stay far above their floor too.
      - when: floor_us > 0
        unless: kernel_busiest_pct >= 0
        collect: [PipeUtilization]
        text: The shapes alone cannot tell slow copies from slow arithmetic. The PipeUtilization counters can.
