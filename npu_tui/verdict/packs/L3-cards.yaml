# Between cards: kernels that fuse a matmul with communication (MC2).
schema: npu-tui.rules/1
rules:
  - id: L3_MTE2_POLLUTED
    title: MTE2 time includes waiting for other cards
    sentence: MTE2 is busy {mte2_ratio_full} in the fused kernel but {mte2_ratio_pure} without communication.
    when: {any: [mte2_pollution_gap > 10, mte2_pure_ratio_pct < 80]}
    severity: by gain
    confidence: high
    cause: communication
    suppresses: [L1_MTE2_BOUND]
    ceiling: hidden communication
    advice: [local-rank, more-rounds]

  - id: L3_MC2_STRONG_COMM
    title: Communication takes far longer than compute
    sentence: &mc2 Compute alone takes {t_compute_us} and communication alone {t_comm_us}.
    when: r_value < 0.5
    severity: by gain
    confidence: high
    cause: communication
    absorbs: &polluted [L3_MTE2_POLLUTED]
    ceiling: hidden communication
    advice: [local-rank, more-rounds, round-sizes, less-communication]

  - id: L3_MC2_COMM_BOUND
    title: Communication takes longer than compute
    sentence: *mc2
    when: [r_value >= 0.5, r_value < 0.9]
    severity: by gain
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
    title: Compute takes longer than communication
    sentence: *mc2
    when: [r_value > 1.1, r_value <= 2]
    severity: by gain
    confidence: high
    cause: communication
    absorbs: *polluted
    ceiling: hidden communication
    advice: [local-rank, more-rounds, round-sizes]

  - id: L3_MC2_STRONG_COMPUTE
    title: Compute takes far longer than communication
    sentence: *mc2
    when: r_value > 2
    severity: by gain
    confidence: high
    cause: communication
    absorbs: *polluted
    ceiling: hidden communication
    advice: [few-rounds, cube-shapes, local-rank]
