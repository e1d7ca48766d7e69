# A whole run: communication, idle time, ranks, and compute that the model need not spend.
schema: npu-tui.rules/1
rules:
  - id: L3_PEER_WAIT
    scope: run
    title: The device waits for another rank
    sentence: For {peer_wait_pct} of the run the device computes nothing and waits for a peer.
    when:
      any:
        - [peer_wait_pct > 15, {any: [wait_share_pct >= 50, known_wait_pct >= 50]}]
        - [expert_wait_pct > 5, wait_share_pct >= 50]
    severity: moderate
    confidence: high
    absorbs: [L3_EXPOSED_COMM, L3_RANK_IMBALANCE, L3_LATE_RANK, L3_ALL_RANKS_WAIT]
    ceiling: no peer wait
    show: peers
    advice: [slow-rank]
    notes:
      - {when: peer_wait_pct >= 35, severity: critical}
      - when: [slow_ranks > 0, is_waited_for == 1]
        title: This rank delays the others, and also waits for them
      - when: slow_stage > 0
        advice: [even-stages, more-micro-batches]
      - when: slow_ranks > 0
        title: The device waits for {waited_for}
        text: A slow rank computes {rank_ratio} as long as the others, {slow_compute_us} against {other_compute_us}.
        advice: [even-ranks]
        futile: [slow-rank]
      - when: [slow_ranks > 0, mean_wait_pct < peer_wait_pct]
        text: >-
          The saving is the whole job's, with even work and no waiting on any rank, so it differs from this rank's waiting.
          Even work alone gains at most {even_gain}.
      - when: [slow_ranks > 0, is_waited_for == 1]
        text: The saving is this rank's own waiting. Even work gains at most {even_gain} more.
      - when: [late_rank_pct > 5, is_waited_for == 0]
        unless: slow_ranks > 0
        title: The device waits for {waited_for}
        advice: [late-rank]
        futile: [slow-rank]
      - when: &all_wait [least_wait_pct > 15, slow_ranks == 0, late_rank_pct < 5]
        text: Every rank that is open waits. The late rank is not among them, or it changes from call to call.
      - when: expert_comm_pct >= 50
        unless: first_dispatch_pct >= 50
        title: Dispatch and combine wait for other ranks' experts
        advice: [balance-experts, fuse-exchange]
      - when: [expert_comm_pct >= 50, first_dispatch_pct < 50]
        text: The waiting is spread over the layers, which points to uneven experts, or to another rank's host.
      - when: [expert_comm_pct >= 50, first_dispatch_pct >= 50]
        title: The first dispatch of a step waits for a late rank
        text: It holds {first_dispatch_pct} of the waiting, so another rank starts its step later, or its profiler did.
        advice: [late-step, balance-experts]
      - when: pipeline_wait_pct >= 50
        unless: slow_stage > 0
        title: The device waits for another pipeline stage
        text: Sends and receives hold {pipeline_wait_pct} of the waiting.
        advice: [even-stages, more-micro-batches]
      - when: inferred_wait_pct > 50
        confidence: medium
        text: The files do not show the waiting itself. It is inferred from the lengths of the calls, or of the ranks' compute.
      - &first_step
        when: first_step_pct >= 15
        text: The first step takes {first_step_pct} of the run more than a typical one. Give --step to judge a later one.
      - when: [longest_call_pct >= 30, pipeline_wait_pct < 50, expert_comm_pct < 50]
        unless: slow_ranks > 0
        text: &one_call One call, {longest_call}, takes {longest_call_pct} of the run. Such a call usually waits for a rank that starts late.
      - when: unsplit_comm_pct > 20
        text: Another {unsplit_comm_pct} of the exposed communication may be waiting or transfer.
      - when: transfer_pct >= 1
        text: Transfer takes another {transfer_pct}. Hiding it behind compute gains at most {hiding_gain}.

  - id: L3_EXPOSED_COMM
    scope: run
    title: Communication is not hidden behind compute
    sentence: For {exposed_comm_pct} of the run the device communicates and computes nothing.
    when: {any: [exposed_comm_pct > 30, hideable_comm_pct > 5]}
    severity: moderate
    confidence: high
    ceiling: hidden transfer
    show: communication
    advice: [overlap-communication, less-communication]
    notes:
      - {when: exposed_comm_pct >= 50, severity: critical}
      - {when: exposed_comm_pct <= 15, severity: light}
      - when: expert_comm_pct >= 50
        title: Experts' dispatch and combine take much of the run
        advice: [fuse-exchange, balance-experts]
        futile: [overlap-communication, split-communication]
      - when: [serves == 1, expert_comm_pct < 50]
        advice: [collectives-on-cores]
      - when: unsplit_comm_pct > 50
        confidence: medium
        text: This may be waiting for a peer, or transfer. The capture does not tell them apart, and overlap helps only transfer.
        advice: [split-communication, slow-rank]
        futile: [overlap-communication]
      - when: [unsplit_comm_pct > 50, longest_call_pct >= 30]
        text: *one_call
      - when: inferred_transfer_pct > 50
        confidence: medium
        text: A call's transfer is taken from the rank where it is shortest. If a rank is not open, part of it may be waiting.
      - when: transfer_pct > hideable_comm_pct
        text: Transfer takes {transfer_pct} of the run, but the compute that is left to hide it behind takes only {hideable_comm_pct}.
        advice: [less-communication]
      - when: peer_wait_pct >= 1
        text: Waiting for a peer takes {peer_wait_pct} of the run. Overlap does not remove that.
      - when: compute_pct < 50
        text: Compute is only {compute_pct} of the run, so tuning kernels gains little.
    watch:
      when: exposed_comm_pct > 15
      text: Communication with no compute beside it takes {exposed_comm_pct} of the run.

  - id: L3_DEVICE_IDLE
    scope: run
    title: The device is often idle
    sentence: For {idle_pct} of the run the device neither computes nor communicates.
    when: {any: [idle_pct > 15, host_late_pct > 5, queued_pct > 5, [serves == 1, step_idle_pct > 5]]}
    severity: moderate
    confidence: high
    ceiling: no idle time
    show: idle
    advice: [capture-graph, fuse-run]
    notes:
      - when: idle_has_tail == 1
        confidence: low
        severity: light
        title: The device may often be idle
        text: This table counts the time after the last task as idle too. Open the whole folder to tell.
      - when: host_call_pct >= 30
        title: The device waits for the host, which is in {host_call}
        text: The host is in {host_call} for {host_call_us} of the idle time.
      - {when: [host_call_pct >= 30, host_compiles == 1], advice: [no-jit-compile]}
      - {when: [host_call_pct >= 30, host_allocates == 1], advice: [reuse-memory]}
      - when: [serves == 1, step_idle_pct > 5, head_idle_us >= layer_idle_us]
        title: The device idles while the host prepares each step
        text: A typical step of {typical_step_us} idles for {head_idle_us} before and after its layers.
        advice: [prepare-ahead]
        futile: [fuse-run]
      - when: [serves == 1, step_idle_pct > 5, head_idle_us < layer_idle_us]
        title: The device idles between the tasks of each layer
        text: A typical step of {typical_step_us} idles for {layer_idle_us} within its layers.
        advice: [decode-graph]
        futile: [capture-graph]
      - when: [serves == 1, idle_pct > 3 * step_idle_pct]
        text: A typical step idles for only {step_idle_pct}. The rest is in a few long pauses, as when a server waits for requests.
      - *first_step
      - when: host_gap_pct > 50
        title: The device waits for the host
        text: For {host_gap_pct} of the idle time the host had not launched the next task yet.
        advice: [fewer-host-syncs]
      - when: [host_gap_pct > 50, python_gap_pct > 0]
        text: Python is late for {python_gap_pct} of the idle time, and the launch call for {launch_gap_pct}.
      - when: idle_pct > 90
        confidence: low
        title: The device is idle for nearly the whole run
        text: A test program that sets up, waits and checks between launches looks like this too.
      - when: queued_gap_pct > 50
        title: The device idles although its next task is queued
        text: For {queued_gap_pct} of the idle time the next task was already launched. The host is not the cause.
        advice: [fewer-stream-waits, fuse-run]
      - when: unknown_gap_pct > 50
        confidence: medium
        text: The host may be late, or a queued task may wait on the device. The capture does not tell them apart.
        advice: [trace-host]
      - {when: idle_pct >= 50, severity: critical}
      - {when: idle_pct <= 15, severity: light}

  - id: L3_RANK_IMBALANCE
    scope: any
    title: One rank delays the others
    sentence: The slowest rank takes {rank_imbalance} the mean.
    when: rank_imbalance > 1.1
    unless: rank_spread_pct < 5
    severity: moderate
    confidence: low
    absorbs: [L3_LATE_RANK]
    ceiling: even ranks
    show: ranks
    advice: [slow-rank]
    notes:
      - when: slow_stage > 0
        advice: [even-stages, more-micro-batches]
      - when: slow_ranks > 0
        title: The other ranks wait for {waited_for}
        text: A slow rank computes {rank_ratio} as long as the others, {slow_compute_us} against {other_compute_us}.
        confidence: high
        advice: [even-ranks]
        futile: [slow-rank]
      - when: other_wait_pct >= 5
        text: Even work leaves some waiting. Without that too, the job gains at most {no_wait_gain}.

  - id: L3_LATE_RANK
    scope: run
    title: The other ranks wait for {waited_for}
    sentence: It reaches the collectives last, which costs the others {late_rank_pct} of the run. It computes no longer than they do.
    when: [late_rank_pct >= 5, slow_ranks == 0]
    severity: moderate
    show: ranks
    advice: [late-rank]

  - id: L3_ALL_RANKS_WAIT
    scope: run
    title: All of these ranks wait for a peer
    sentence: Each waits for at least {least_wait_pct} of the run. The late rank is not among them, or it changes from call to call.
    when: *all_wait
    severity: moderate
    show: ranks
    advice: [slow-rank]

  - id: L3_STALLED_RUN
    scope: run
    title: "{stalled_kernel}: One stalled launch holds most of the time"
    sentence: The time beyond its median launch costs {run_stalled_pct} of the run.
    when: run_stalled_pct >= 10
    severity: moderate
    in_fix_list: false # The kernel's own finding is.
    ceiling: no stalled launches
    advice: [find-slow-launch]
    notes:
      - {when: run_stalls > 1, title: "{stalled_kernel}: A few stalled launches hold most of the time"}

  # These are worth an entry in the fix list long before they limit the run, so they only inform.
  - id: L3_AI_CPU
    scope: run
    title: Some operators run on the AI CPU
    sentence: "For {ai_cpu_us} the AI cores do nothing while the AI CPU runs: {ai_cpu_operators}."
    when: ai_cpu_us > 20
    informs: true
    ceiling: no AI CPU
    show: avoidable work
    advice: [leave-ai-cpu]
    notes:
      - {when: ai_cpu_pct >= 30, severity: critical}
      - {when: ai_cpu_pct >= 5, severity: moderate}

  - id: L3_UNFUSED_CHAIN
    scope: run
    title: "{chain}"
    sentence: Its tasks run {chain_repeats} times and take {chain_us}, which is {chain_share_pct} of compute.
    when: chain_share_pct > 0.1
    informs: true
    ceiling: fused chain
    show: avoidable work
    first_step: "{chain_edit}"
    advice: [replace-chain]
    notes:
      - {when: chain_floor_us > 0, text: "Fused, they need at least {chain_floor_us}."}
      - {when: chain_saves_pct >= 30, severity: critical}
      - {when: chain_saves_pct >= 5, severity: moderate}

  - id: L3_WEIGHTS_STREAM
    scope: run
    title: Matmuls wait for their weights
    sentence: Each step reads the weights from memory again. That takes {weights_pct} of the run, at {weights_peak_pct} of memory's peak.
    when: weights_pct > 0.1
    informs: true
    ceiling: narrower weights
    show: avoidable work
    advice: [quantise-weights, larger-batch, nz-weights]
    notes:
      - {when: weight_bits <= 8, advice: [larger-batch]}
      - {when: weight_bits <= 4, futile: [quantise-weights]}
      - {when: weights_peak_pct >= 70, futile: [nz-weights]}
      - {when: weights_pct >= 60, severity: critical}
      - {when: weights_pct >= 10, severity: moderate}

  - id: L3_SLOW_ROWS
    scope: run
    title: A matmul is slow with this number of rows
    sentence: One has {slow_rows} rows. With {better_rows} rows and weights of the same shape, each row runs {rows_gain} as fast.
    when: slow_rows_pct > 1
    informs: true
    in_fix_list: false # The kernel's own finding holds this time.
    ceiling: better rows
    advice: [other-row-count]

  - id: L3_CONVERSIONS
    scope: run
    title: Casts and layout changes take time
    sentence: "They take {conversion_us}, which is {conversion_share_pct} of compute: {conversion_operators}."
    when: [conversion_share_pct > 1, conversion_share_pct < 99]
    informs: true
    ceiling: no conversions
    show: avoidable work
    advice: [keep-one-type, keep-one-layout]
    notes:
      - {when: cast_share_pct < 50, advice: [keep-one-layout]}
      - {when: cast_share_pct == 0, futile: [keep-one-type], title: Layout changes take time}
      - {when: cast_share_pct > 99.9, futile: [keep-one-layout], title: Casts take time}
      - {when: conversion_pct >= 30, severity: critical}
      - {when: conversion_pct >= 5, severity: moderate}

  - id: L3_SMALL_KERNELS
    scope: run
    title: Runs of small kernels could be fused
    sentence: Fusing them saves up to {fusable_us}. The leading run, {fusable_operators}, occurs {fusable_repeats} times.
    when: fusable_share_pct > 0.1
    informs: true
    ceiling: fused runs
    show: avoidable work
    advice: [fuse-run, capture-graph]
    notes:
      - {when: fusable_pct >= 30, severity: critical}
      - {when: fusable_pct >= 5, severity: moderate}
