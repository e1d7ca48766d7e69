# Inside a core: which pipe limits it. The notes put the levers in order, so the strongest evidence comes first.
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
      # A scalar unit is also busy while it polls or waits to issue to a full pipe.
      absorbs: [L1_SCALAR_BOUND]
    absorbs: &with_misses [L1_SCALAR_BOUND, L0_L2_LOW_HIT]
    ceiling: free MTE2
    # Larger tiles mean fewer and larger instructions on every pipe but the vector unit.
    shrinks: &with_the_tile [MTE2, MTE1, CUBE, FIXP, MTE3, SCALAR]
    show: MTE2
    # A busy MTE2 seldom means too many bytes: on hardware, larger copies helped most often, and then better addresses.
    advice: [
      larger-copies, align-copies, stagger-addresses, fewer-bytes, l2-bypass, l2-hints,
      fuse-operators, change-layout, pad-shapes,
    ]
    notes:
      # A guess comes before the bound itself, so that the verdict does not leap from nothing to critical at 70%.
      - &nearly_bound
        when: busiest_pct <= 70
        unless: steady_pct >= 80
        confidence: low
        text: This is the busiest pipe, but it is idle for a third of the time. Waits may count as much as its work.
      - when: [cube_side == 1, mte2_peak_pct > 80]
        advice: [larger-tiles]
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
        advice: [fewer-bytes]
      - &small_cube_tiles
        when: cube_excess >= 1.5
        text: The cube takes {cube_excess} the time that its operations need, so the tiles are too small.
        advice: [cube-shapes, fewer-bytes]
      - &unaligned
        when: [row_aligned == 0, row_bytes > 512]
        unless: memory_rate_pct >= 90
        text: Rows of {row_elements} elements do not start on 512 B boundaries.
        advice: [align-copies, pad-shapes]
      - when: [moved_ratio >= 2, is_matmul == 0]
        text: The cores move {moved_ratio} the bytes that the shapes need.
        advice: [fewer-bytes, stagger-addresses]
      - when: mte2_copy_bytes < 4096
        unless: {any: [gm_peak_pct > 80, mte2_peak_pct > 80]}
        text: A load instruction moves {mte2_copy_bytes} on average; 16 KiB or more is efficient.
        advice: [larger-copies]
      # Even copies of 128 B reach about a third of the peak.
      - when: [load_rate_pct < 10, input_bytes <= l2_bytes, working_cores > 1, task_duration_us >= 25]
        unless: {any: [moved_ratio < 2, row_bytes < 128, is_gather == 1, is_conversion == 1]}
        text: >-
          Loading the inputs once would need only {load_rate_pct} of this MTE2 time. So they are probably loaded many
          times, by many cores.
        advice: [stagger-addresses, fewer-bytes]
      - &vector_as_busy
        when: vector_pct > 80
        text: VECTOR is busy {vector_pct} too, so faster copies alone gain little. Both use UB, and slow each other there.
        advice: [fewer-vector-ops, bank-conflicts, registers]
        shrinks: [VECTOR]
      - &rearranging
        when: [is_conversion == 1, vector_pct >= 25]
        unless: conflict_pct < 2
        text: A change of layout does no arithmetic, yet VECTOR is busy {vector_pct}. Strided access to UB often conflicts.
        advice: [bank-conflicts]
        shrinks: [VECTOR]
      # A bypass gains by keeping results in L2. A kernel that writes next to nothing has none to keep.
      - &only_reading
        when: [input_bytes > l2_bytes, memory_rate_pct >= 80, compute_floor == 0, input_bytes > 0.9 * needed_bytes]
        text: The inputs already move at {memory_rate_pct} of memory's peak, and there are few results for L2 to keep.
        advice: [larger-copies, fuse-operators, narrower-type]
        futile: [l2-bypass, l2-hints]
      - &streaming
        when: [input_bytes > l2_bytes, memory_rate_pct >= 80, compute_floor == 0, input_bytes <= 0.9 * needed_bytes]
        text: >-
          The tensors already move at {memory_rate_pct} of memory's peak, so the copies are large enough. What is left
          is to spare memory what L2 can hold.
        advice: [l2-bypass]
      # A matmul's tile sets both the size of its loads and how often it loads each operand.
      - &matmul_loads
        when: [cube_side == 1, compute_floor == 1]
        advice: [larger-tiles, l2-hints, stagger-addresses, larger-copies, fewer-bytes, change-layout]
      - &other_cube_loads
        when: [cube_side == 1, {any: [is_matmul == 1, cube_pct >= 5]}]
        advice: [larger-tiles, fewer-bytes, larger-copies]
      - &larger_than_l2
        when: [input_bytes > l2_bytes, compute_floor == 0]
        advice: [larger-copies, l2-bypass]
      # With every core loading, the chip's memory holds each to about a fifth of its own peak.
      - when: mte2_peak_pct < 40
        unless: {any: [traffic_pct >= 50, l2_peak_pct >= 50, mte2_copy_bytes >= 16384, moved_ratio >= 2]}
        text: While busy, MTE2 moves only {mte2_peak_pct} of what a core can, which points to small or unaligned copies.
      - when: &wide_range [traffic_pct >= 50, gm_peak_pct < 0.9 * traffic_pct]
        unless: &at_a_peak {any: [[gm_least_pct > 80, peaks_known == 1], l2_peak_pct > 80, mte2_peak_pct > 80]}
        confidence: medium
        text: >-
          Memory runs at {gm_peak_pct} to {traffic_pct} of its peak: the misses of L2 give the least, and all requests
          the most.
        advice: [larger-copies, fewer-bytes]
      - when: *wide_range
        unless: {any: [*at_a_peak, &has_shapes type_bits > 0]}
        collect: []
        text: >-
          Near the bottom of that range larger copies help, and near the top only fewer bytes do. Give --tensors and
          --op to see how many bytes memory must deliver.
      - when: [traffic_pct >= 50, traffic_pct <= 105]
        unless: {any: [*at_a_peak, gm_peak_pct < 0.9 * traffic_pct]}
        text: Memory, which the cores share, runs at up to {traffic_pct} of its peak.
        advice: [fewer-bytes]
      - when: l2_hit_pct < 50
        text: Only {l2_hit_pct} of requests hit L2. That is normal for data read once.
      - &unknown_copies
        when: library == 0
        unless: {any: [mte2_copy_bytes > 0, memory_rate_pct >= 80, gm_peak_pct > 80]}
        collect: [Memory]
        text: >-
          Small copies and repeated loads look alike here. The Memory counters of msprof op tell them apart: they
          give the bytes per copy, and the bytes in all.
      - &cold
        when: cold_floor_pct >= 70
        text: If no input starts in L2, memory alone needs {cold_floor_pct} of the time, and much less is left.
      - &overlap
        when: overlap_ceiling < ceiling
        text: Better overlap alone gains at most {overlap_ceiling}. More than that takes less work on this pipe.
      - &crowded
        when: ceiling < 1.2
        unless: floor_pct >= 70
        text: Another pipe is nearly as busy, so both must shrink for a larger gain.
      - &same_tiles
        when: [cube_side == 1, library == 0, ceiling < 10]
        unless: floor_us > 0
        text: With no floor, the ceiling keeps CUBE's time with the present tiles. Other tiles can shorten that too.
      - &steady
        when: [busiest_pct <= 70, steady_pct >= 80]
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
        - [cube_pct > 70, scalar_pct is busiest]
        - [cube_pct >= 60, cube_pct is busiest, steady_pct >= 80]
        - [cube_pct > 65, cube_pct is busiest]
    <<: *bound
    ceiling: free CUBE
    shrinks: *with_the_tile
    show: CUBE
    advice: [cube-shapes, narrower-type, pad-shapes, less-work, change-layout]
    notes:
      - *nearly_bound
      - when: [cube_peak_pct > 80, cube_peak_pct <= 105]
        title: The cube runs near its peak
        text: It does {cube_peak_pct} of the operations that it can. Only less arithmetic helps.
        at_limit: true
        advice: [narrower-type, less-work]
        futile: [cube-shapes]
      - *small_cube_tiles
      - when: cube_excess < 1.2
        text: While busy, the cube works at about its peak. What is left is the time in which it waits.
        advice: [preload, unit-flag, larger-copies, l2-hints]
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
        - [vector_pct > 70, scalar_pct is busiest]
        - [vector_pct >= 60, vector_pct is busiest, steady_pct >= 80]
        - [vector_pct > 65, vector_pct is busiest]
    <<: *bound
    ceiling: free VECTOR
    # Fewer vector instructions are also fewer to issue.
    shrinks: [SCALAR]
    show: VECTOR
    advice: [fewer-vector-ops, registers, bank-conflicts, fewer-casts, narrower-type, change-layout, fuse-operators]
    notes:
      - *nearly_bound
      - when: conflict_pct > 5
        text: Conflicts stall it for {conflict_pct} of the time.
        advice: [bank-conflicts]
        shrinks: [MTE2, MTE3]
      - when: [simt == 1, is_conversion == 1]
        advice: [stage-in-ub, bank-conflicts, simt-threads, double-buffer]
      - when: simt == 1
        title: SIMT threads limit the kernel
        confidence: medium
        text: MTE2 shows no loads, so threads probably read global memory themselves, which counts as VECTOR time.
        advice: [stage-in-ub, fewer-vector-ops, simt-threads, bank-conflicts]
        futile: [registers, fewer-casts]
      - *rearranging
      - when: fp32_pct > 60
        unless: type_bits >= 32
        text: fp32 instructions take {fp32_pct} of the time. If the data is 16-bit, casts are part of that.
        advice: [fewer-casts]
      - when: mte2_pct > 80
        text: MTE2 is busy {mte2_pct} too. Both use UB, and slow each other there.
        advice: [fewer-vector-ops, bank-conflicts, registers]
        shrinks: [MTE2, MTE3]
      - when: library == 0
        unless: conflict_pct >= 0
        collect: [ResourceConflictRatio]
        text: Useful instructions and bank conflicts look alike here. The ResourceConflictRatio counters tell them apart.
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
        - [mte3_pct > 70, scalar_pct is busiest]
        - [mte3_pct >= 60, mte3_pct is busiest, steady_pct >= 80]
        - [mte3_pct > 65, mte3_pct is busiest]
    <<: *bound
    absorbs: *with_misses
    ceiling: free MTE3
    shrinks: *with_the_tile
    show: MTE3
    advice: [larger-copies, align-copies, stay-on-chip, fuse-operators, narrower-type, change-layout, pad-shapes]
    notes:
      - *nearly_bound
      - *memory_used_up
      - when: [mte3_peak_pct > 80, mte3_peak_pct <= 105, peaks_known == 1]
        title: Stores run near a core's peak bandwidth
        text: While busy, MTE3 moves {mte3_peak_pct} of what a core can. Only moving fewer bytes helps.
        <<: *saturated
      - *unaligned
      - when: mte3_copy_bytes < 4096
        unless: {any: [gm_peak_pct > 80, mte3_peak_pct > 80]}
        text: A store instruction moves {mte3_copy_bytes} on average; 16 KiB or more is efficient.
        advice: [larger-copies]
      - *vector_as_busy
      - *rearranging
      - *streaming
      - when: library == 0
        unless: {any: [mte3_copy_bytes > 0, memory_rate_pct >= 80]}
        collect: [Memory]
        text: Small stores and unaligned ones look alike here. The Memory counters of msprof op give the bytes per store.
      - *cold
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
        - [mte1_pct > 70, scalar_pct is busiest]
        - [mte1_pct >= 60, mte1_pct is busiest, steady_pct >= 80]
        - [mte1_pct > 65, mte1_pct is busiest]
    <<: *bound
    ceiling: free MTE1
    shrinks: *with_the_tile
    show: MTE1
    advice: [l0-reuse, cube-shapes, change-layout, narrower-type]
    notes:
      - *nearly_bound
      - when: [mte1_peak_pct > 80, mte1_peak_pct <= 105, peaks_known == 1]
        title: L1 to L0 runs near its peak bandwidth
        text: While busy, MTE1 moves {mte1_peak_pct} of what a core can. Only moving fewer bytes helps.
        at_limit: true
      - *overlap
      - *crowded
      - *same_tiles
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
    shrinks: *with_the_tile
    show: FIXP
    advice: [align-copies, accumulate-in-l0c, unit-flag, change-layout, pad-shapes, fuse-operators]
    notes:
      - *nearly_bound
      - when: [fixpipe_peak_pct > 80, fixpipe_peak_pct <= 105, peaks_known == 1]
        title: Cube results leave near the peak bandwidth
        text: While busy, FIXP moves {fixpipe_peak_pct} of what a core can. Only moving fewer bytes helps.
        at_limit: true
        futile: [align-copies]
      - *unaligned
      - *overlap
      - *crowded
      - *same_tiles
      - *steady
    watch:
      when: fixpipe_pct > 15
      unless: {any: [*short_side, row_aligned == 1, library == 1]}
      text: FIXP is busy {fixpipe_pct}. Check that output addresses are aligned to 512 B.

  # Where no pipe explains the time, the shapes still tell how much is left, and hint at the cause.
  - id: L1_ABOVE_FLOOR
    title: The kernel is well above its floor
    sentence: The chip needs {floor_us} for these shapes and types, which is only {floor_pct} of the kernel's time.
    when: floor_pct < 80
    unless:
      any:
        - task_duration_us < 5
        # Tuned kernels on small tensors stay far above their floor, so it must not overrule the counters.
        - [kernel_busiest_pct >= 0, compute_floor == 0, memory_floor == 0]
    yields_to: [limit, pipe, overlap, sides]
    severity: by gain
    confidence: low
    ceiling: floor
    show: cores
    advice: [
      larger-copies, double-buffer, fewer-vector-ops, block-per-core, fuse-operators, change-layout, narrower-type,
    ]
    notes:
      - when: [element_cycles >= 10, is_elementwise == 1]
        text: A core spends {element_cycles} cycles per element, which points to a loop on the scalar unit.
        advice: [no-element-access]
      - *small_cube_tiles
      - *unaligned
      - *only_reading
      - *streaming
      - when: vector_pct is busiest
        advice: [fewer-vector-ops, registers]
      - *matmul_loads
      - *other_cube_loads
      # Scattered and transposed access is what SIMT kernels are written for.
      - when: {any: [is_gather == 1, is_conversion == 1]}
        advice: [stage-in-ub, larger-copies, bank-conflicts, simt-threads]
      - when: simt == 1
        advice: [stage-in-ub, fewer-vector-ops, simt-threads]
      - when: is_reduction == 1
        advice: [registers, fewer-vector-ops]
      - *larger_than_l2
      - *cold
      - when: [compute_floor == 0, memory_floor == 0]
        text: Tuned kernels that are small, scattered or bound by vector work stay far above their floor too.
      - when: floor_us > 0
        unless: kernel_busiest_pct >= 0
        collect: [PipeUtilization]
        text: The shapes alone cannot tell slow copies from slow arithmetic. The PipeUtilization counters can.
