# Inside a core: which pipe limits it, or why none does.
schema: npu-tui.rules/1
rules:
  - id: L1_MTE2_BOUND
    title: Loads (MTE2) limit the kernel
    sentence: The {side} cores load from global memory {mte2_pct} of the time.
    when:
      any:
        - mte2_pct > 80
        - [mte2_pct > 70, mte2_pct is busiest]
        - [mte2_pct >= 60, mte2_pct is busiest, steady_pct >= 80]
    unless: &short_side side_pct < 50
    severity: moderate
    confidence: high
    cause: pipe
    absorbs: [L0_L2_LOW_HIT]
    # A scalar unit is also busy while it polls or waits to issue to a full pipe.
    suppresses: &polling [L1_SCALAR_BOUND]
    ceiling: free MTE2
    show: MTE2
    advice: [fewer-bytes, larger-copies, align-copies, l2-hints]
    notes:
      - when: [gm_least_pct > 80, gm_peak_pct <= 105, peaks_known == 1]
        title: Memory bandwidth is nearly used up
        text: Memory runs at {gm_peak_pct} of the chip's peak. Only moving fewer bytes helps.
        <<: &saturated
          at_limit: true
          severity: moderate
          advice: [fewer-bytes, stay-on-chip]
          futile: [larger-copies, align-copies]
      - when: [l2_peak_pct > 80, l2_peak_pct <= 105, peaks_known == 1]
        title: L2 bandwidth is nearly used up
        text: The cores' traffic is {l2_peak_pct} of what L2 can serve. Only moving fewer bytes helps.
        <<: *saturated
      - when: [mte2_peak_pct > 80, mte2_peak_pct <= 105, peaks_known == 1]
        title: Loads run near a core's peak bandwidth
        text: While busy, MTE2 moves {mte2_peak_pct} of what a core can. Only moving fewer bytes helps.
        <<: *saturated
      # With every core loading, the chip's memory holds each to about a fifth of its own peak.
      - when: mte2_peak_pct < 40
        unless: {any: [traffic_pct >= 50, l2_peak_pct >= 50, mte2_copy_bytes >= 16384]}
        text: While busy, MTE2 moves only {mte2_peak_pct} of what a core can, which points to small or unaligned copies.
        advice: [larger-copies, align-copies]
      - when: [traffic_pct >= 50, traffic_pct <= 105]
        unless: {any: [[gm_least_pct > 80, peaks_known == 1], l2_peak_pct > 80, mte2_peak_pct > 80]}
        text: Memory, which the cores share, runs at up to {traffic_pct} of its peak.
      - when: mte2_copy_bytes < 4096
        unless: {any: [gm_peak_pct > 80, mte2_peak_pct > 80]}
        text: A load instruction moves {mte2_copy_bytes} on average; 16 KiB or more is efficient.
        advice: [larger-copies]
      - when: l2_hit_pct < 50
        text: Only {l2_hit_pct} of requests hit L2. That is normal for data read once.
      - when: fixpipe_pct > 15
        text: FIXP is busy {fixpipe_pct} too. Check that global addresses are aligned to 512 B.
      - {when: mte2_pct >= 85, severity: critical}
      - &overlap
        when: overlap_ceiling < ceiling
        text: Better overlap alone gains at most {overlap_ceiling}. More than that takes less work on this pipe.
      - &crowded
        when: ceiling < 1.2
        text: Another pipe is nearly as busy, so both must shrink for a larger gain.
      - &steady
        when: busiest_pct <= 70
        confidence: medium
        text: It runs back to back once started; the rest of the time is the pipeline filling and draining.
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
        - [cube_pct >= 60, cube_pct is busiest, steady_pct >= 80]
    unless: *short_side
    severity: moderate
    confidence: high
    cause: pipe
    suppresses: *polling
    ceiling: free CUBE
    show: CUBE
    advice: [cube-shapes, narrower-type]
    notes:
      - when: [cube_peak_pct > 80, cube_peak_pct <= 105]
        title: The cube runs near its peak
        text: It does {cube_peak_pct} of the operations that it can. Only less arithmetic helps.
        at_limit: true
        severity: moderate
        advice: [narrower-type]
      - when: cube_peak_pct < 50
        unless: cores_used_pct < 80
        text: It does only {cube_peak_pct} of the operations that it can, so its instructions are small or of a slow type.
      - when: cube_pct > 85
        unless: cube_peak_pct >= 0
        text: A busy cube is the aim of a matmul. Busy is not yet useful; check the FLOPS that the shapes imply.
      - {when: cube_pct >= 85, severity: critical}
      - *overlap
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
        - [vector_pct >= 60, vector_pct is busiest, steady_pct >= 80]
    unless: *short_side
    severity: moderate
    confidence: high
    cause: pipe
    suppresses: *polling
    ceiling: free VECTOR
    show: VECTOR
    advice: [fewer-vector-ops, fewer-casts, narrower-type, registers]
    notes:
      - when: conflict_pct > 5
        text: Conflicts stall it for {conflict_pct} of the time.
        advice: [bank-conflicts]
      - when: fp32_pct > 60
        text: fp32 instructions take {fp32_pct} of the time. If the data is 16-bit, casts are part of that.
        advice: [fewer-casts]
      - {when: vector_pct >= 80, severity: critical}
      - *overlap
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
        - [mte3_pct >= 60, mte3_pct is busiest, steady_pct >= 80]
    unless: *short_side
    severity: moderate
    confidence: high
    cause: pipe
    absorbs: [L0_L2_LOW_HIT]
    suppresses: *polling
    ceiling: free MTE3
    show: MTE3
    advice: [stay-on-chip, larger-copies, align-copies, narrower-type]
    notes:
      - when: [gm_least_pct > 80, gm_peak_pct <= 105, peaks_known == 1]
        title: Memory bandwidth is nearly used up
        text: Memory runs at {gm_peak_pct} of the chip's peak. Only moving fewer bytes helps.
        <<: *saturated
      - when: [mte3_peak_pct > 80, mte3_peak_pct <= 105, peaks_known == 1]
        title: Stores run near a core's peak bandwidth
        text: While busy, MTE3 moves {mte3_peak_pct} of what a core can. Only moving fewer bytes helps.
        <<: *saturated
      - when: mte3_copy_bytes < 4096
        unless: {any: [gm_peak_pct > 80, mte3_peak_pct > 80]}
        text: A store instruction moves {mte3_copy_bytes} on average; 16 KiB or more is efficient.
        advice: [larger-copies]
      - {when: mte3_pct >= 85, severity: critical}
      - *overlap
      - *crowded
      - *steady

  - id: L1_MTE1_BOUND
    title: Feeding the cube (MTE1) limits the kernel
    sentence: Operands move from L1 to L0 {mte1_pct} of the time.
    when:
      any:
        - mte1_pct > 80
        - [mte1_pct > 70, mte1_pct is busiest]
        - [mte1_pct >= 60, mte1_pct is busiest, steady_pct >= 80]
    unless: *short_side
    severity: moderate
    confidence: high
    cause: pipe
    suppresses: *polling
    ceiling: free MTE1
    show: MTE1
    advice: [l0-reuse, narrower-type]
    notes:
      - when: [mte1_peak_pct > 80, mte1_peak_pct <= 105, peaks_known == 1]
        title: L1 to L0 runs near its peak bandwidth
        text: While busy, MTE1 moves {mte1_peak_pct} of what a core can. Only moving fewer bytes helps.
        at_limit: true
        severity: moderate
      - {when: mte1_pct >= 85, severity: critical}
      - *overlap
      - *crowded
      - *steady

  - id: L1_FIXP_BOUND
    title: Writing cube results (FIXP) limits the kernel
    sentence: Results move out of L0C {fixpipe_pct} of the time.
    when:
      any:
        - fixpipe_pct > 80
        - [fixpipe_pct > 70, fixpipe_pct is busiest]
        - [fixpipe_pct >= 60, fixpipe_pct is busiest, steady_pct >= 80]
    unless: *short_side
    severity: moderate
    confidence: high
    cause: pipe
    suppresses: *polling
    ceiling: free FIXP
    show: FIXP
    advice: [align-copies, accumulate-in-l0c, unit-flag]
    notes:
      - when: [fixpipe_peak_pct > 80, fixpipe_peak_pct <= 105, peaks_known == 1]
        title: Cube results leave near the peak bandwidth
        text: While busy, FIXP moves {fixpipe_peak_pct} of what a core can. Only moving fewer bytes helps.
        at_limit: true
        severity: moderate
        futile: [align-copies]
      - {when: fixpipe_pct >= 85, severity: critical}
      - *overlap
      - *crowded
      - *steady
    watch:
      when: fixpipe_pct > 15
      unless: *short_side
      text: FIXP is busy {fixpipe_pct}. Check that output addresses are aligned to 512 B.

  - id: L1_SCALAR_BOUND
    title: Scalar code limits the kernel
    sentence: The scalar unit of the {side} cores is busy {scalar_pct} of the time.
    when:
      any:
        - scalar_pct > 80
        - [scalar_pct > 70, scalar_pct is busiest]
    unless:
      any:
        - *short_side
        # Other pipes that take turns fill the time, so the scalar unit is only waiting for them.
        - &filled_by_turns
          - hidden_pct < 30
          - hideable_pct >= 10
          - top_worker_pct <= 80
          - worker_sum_pct >= 85
          - worker_sum_pct <= 105
          - sides == 1
    severity: moderate
    confidence: high
    cause: pipe
    absorbs: [L0_ICACHE_MISS]
    ceiling: free SCALAR
    show: SCALAR
    advice: [hoist-scalar, larger-tiles, no-element-access, lighter-start]
    notes:
      - when: top_worker_pct > 70
        confidence: medium
        text: Another pipe is busy {top_worker_pct}, so the scalar unit may only be waiting to issue to it.
      - when: sides == 2
        confidence: medium
        text: In a mixed kernel the scalar unit may be polling for the other side.
      - when: [scalar_pct > 90, top_worker_pct < 20]
        text: The other pipes are nearly idle, which points to address arithmetic, branches or access by element.
        advice: [no-element-access]
      - when: icache_miss_pct > 15
        text: "{icache_miss_pct} of instruction fetches miss the cache."
        advice: [smaller-code]
      - {when: scalar_pct >= 85, severity: critical}
      - *crowded
    watch:
      when: scalar_pct > 30
      unless: {any: [side_pct < 50, top_worker_pct > 70, task_duration_us < 10]}
      text: SCALAR is busy {scalar_pct} on the {side} cores.

  - id: L1_SERIAL_NO_OVERLAP
    title: The pipes take turns instead of overlapping
    sentence: The pipes of the {side} cores wait for one another, so {top_worker} works only {top_worker_pct} of the time.
    requires: [kernel_busiest_pct]
    when:
      any:
        - [hidden_pct < 30, hideable_pct >= 10, kernel_busiest_pct <= 80]
        - *filled_by_turns
        - - kernel_busiest_pct < 70
          - second_worker_pct >= 10
          - pipe_sum_pct >= 50
          - any: [worker_sum_pct <= 105, pipe_sum_pct <= 115]
    unless:
      any:
        - side_pct < 50
        # This side waits for the other, however it is buffered.
        - busiest_pct < 0.8 * kernel_busiest_pct
        # A timeline shows what sums only suggest.
        - [hidden_pct >= 30, mte2_pct >= 10]
        - [traced == 0, {any: [task_duration_us < 10, core_time_us < 5]}]
    severity: moderate
    cause: overlap
    # Hiding the other pipes comes first: it is cheap, and shows how much of a bound is left.
    absorbs: [L1_MTE2_BOUND, L1_CUBE_BOUND, L1_VEC_BOUND, L1_LATENCY_SYNC_SUSPECT]
    ceiling: full overlap
    show: worst bubble
    advice: [double-buffer, fewer-syncs, preload]
    notes:
      - when: hidden_pct < 30
        title: Load and compute take turns
        confidence: high
      - when: [scalar_pct > 70, worker_sum_pct >= 85]
        text: SCALAR is busy {scalar_pct}, but it also counts as busy while it waits for the other pipes.
      - when: traced == 0
        text: Counters only suggest this. A timeline shows the overlap itself.
      - when: sides == 2
        text: Cube and vector cores may also be waiting for each other.
        advice: [double-buffer, overlap-sides]
      - {when: ceiling >= 1.6, severity: critical}
    watch:
      when: [hidden_pct >= 30, hidden_pct < 70, hideable_pct >= 10, kernel_busiest_pct <= 80]
      text: Only {hidden_pct} of the shorter of load and compute is hidden behind the other.

  - id: L1_LATENCY_SYNC_SUSPECT
    title: Every pipe is mostly waiting
    sentence: No pipe is busy more than {kernel_busiest_pct} of the time, so waits and latency set the pace.
    when: kernel_busiest_pct < 50
    severity: moderate
    cause: overlap
    ceiling: full overlap
    show: worst bubble
    advice: [fewer-syncs, larger-tiles, double-buffer, preload]
    notes:
      - when: [pipe_sum_pct >= 85, pipe_sum_pct <= 115]
        unless: hidden_pct >= 30
        text: The pipes add up to {pipe_sum_pct}, as if they ran one after another.
        advice: [double-buffer]
      - when: sides == 2
        text: Cube and vector cores may be waiting for each other.
        advice: [overlap-sides]
      - {when: kernel_busiest_pct <= 30, severity: critical}
