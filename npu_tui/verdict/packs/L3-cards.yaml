# Between cards: a whole run, and kernels that fuse a matmul with communication (MC2).
schema: npu-tui.rules/1
rules:
  - id: L3_EXPOSED_COMM
    scope: run
    title: Communication is not hidden behind compute
    sentence: For {exposed_comm_pct} of the run the device communicates and computes nothing.
    when: exposed_comm_pct > 30
    severity: moderate
    confidence: high
    ceiling: no exposed communication
    show: timeline
    advice: [overlap-communication, slow-rank, less-communication]
    notes:
      - {when: exposed_comm_pct >= 50, severity: critical}
      - when: compute_pct < 50
        text: Compute is only {compute_pct} of the run, so tuning kernels gains little.
    watch:
      when: exposed_comm_pct > 15
      text: Communication with no compute beside it takes {exposed_comm_pct} of the run.

  - id: L3_DEVICE_IDLE
    scope: run
    title: The device waits for the host
    sentence: For {idle_pct} of the run the device neither computes nor communicates.
    when: idle_pct > 15
    severity: moderate
    confidence: high
    ceiling: no idle time
    show: timeline
    advice: [fewer-host-syncs, capture-graph, fuse-launches]
    notes:
      - when: idle_pct > 90
        confidence: low
        title: The device is idle for nearly the whole run
        text: A test program that sets up, waits and checks between launches looks like this too.
      - {when: idle_pct >= 50, severity: critical}

  - id: L3_MTE2_POLLUTED
    title: MTE2 time includes waiting for other cards
    sentence: MTE2 is busy {mte2_ratio_full} in the fused kernel but {mte2_ratio_pure} without communication.
    when: {any: [mte2_pollution_gap > 10, mte2_pure_ratio_pct < 80]}
    severity: moderate
    confidence: high
    cause: communication
    suppresses: [L1_MTE2_BOUND]
    ceiling: hidden communication
    advice: [local-rank, more-rounds]

  - id: L3_MC2_STRONG_COMM
    title: Communication far outlasts compute
    sentence: &mc2 Compute alone takes {t_compute_us} and communication alone {t_comm_us}.
    when: r_value < 0.5
    severity: critical
    confidence: high
    cause: communication
    absorbs: &polluted [L3_MTE2_POLLUTED]
    ceiling: hidden communication
    advice: [local-rank, more-rounds, round-sizes, less-communication]

  - id: L3_MC2_COMM_BOUND
    title: Communication outlasts compute
    sentence: *mc2
    when: [r_value >= 0.5, r_value < 0.9]
    severity: moderate
    confidence: high
    cause: communication
    absorbs: *polluted
    ceiling: hidden communication
    advice: [local-rank, more-rounds, round-sizes]

  - id: L3_MC2_BALANCED
    title: Compute and communication are in balance
    sentence: *mc2
    when: [r_value >= 0.9, r_value <= 1.1]
    confidence: high
    informs: true
    ceiling: hidden communication
    advice: [equal-rounds, local-rank]

  - id: L3_MC2_COMPUTE_BOUND
    title: Compute outlasts communication
    sentence: *mc2
    when: [r_value > 1.1, r_value <= 2]
    severity: moderate
    confidence: high
    cause: communication
    absorbs: *polluted
    ceiling: hidden communication
    advice: [local-rank, more-rounds, round-sizes]

  - id: L3_MC2_STRONG_COMPUTE
    title: Compute far outlasts communication
    sentence: *mc2
    when: r_value > 2
    severity: critical
    confidence: high
    cause: communication
    absorbs: *polluted
    ceiling: hidden communication
    advice: [few-rounds, cube-shapes, local-rank]

  - id: L3_RANK_IMBALANCE
    title: One rank holds the others up
    sentence: The slowest rank takes {rank_imbalance} the mean.
    when: rank_imbalance > 1.1
    severity: moderate
    confidence: low
    ceiling: even ranks
    advice: [slow-rank]
