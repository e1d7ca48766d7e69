# Inside a core: why the pipes that do the work are not kept busy.
schema: npu-tui.rules/1
rules:
  - id: L1_SCALAR_BOUND
    title: Scalar code limits the kernel
    sentence: The scalar unit of the {side} cores is busy {scalar_pct} of the time.
    when:
      any:
        - scalar_pct > 80
        - [scalar_pct > 70, scalar_pct is busiest]
    unless:
      any:
        - side_pct < 50
        # It is also busy while it waits to issue to a full pipe, or polls for the other side.
        - top_worker_pct > 80
        - other_side_pct > 70
        # Other pipes that take turns fill the time, so the scalar unit is only waiting for them.
        - &filled_by_turns
          - hidden_pct < 30
          - hideable_pct >= 10
          - worker_sum_pct >= 85
          - worker_sum_pct <= 105
          - sides == 1
    severity: by gain
    confidence: high
    cause: pipe
    explains: [scalar]
    absorbs: [L0_ICACHE_MISS]
    ceiling: free SCALAR
    show: SCALAR
    notes:
      - when: top_worker_pct > 60
        confidence: medium
        text: Another pipe is busy {top_worker_pct}, so the scalar unit may only be waiting to issue to it.
      - when: sides == 2
        confidence: medium
        text: In a mixed kernel the scalar unit may be polling for the other side.
      - when: ceiling < 1.2
        text: Another pipe is nearly as busy, so both must shrink for a larger gain.
    watch:
      when: scalar_pct > 30
      unless: {any: [side_pct < 50, top_worker_pct > 70, task_duration_us < 10]}
      text: SCALAR is busy {scalar_pct} on the {side} cores.

  # This and a bound pipe are two findings, so that neither appears out of nothing at a threshold.
  - id: L1_SERIAL_NO_OVERLAP
    title: The pipes take turns instead of overlapping
    sentence: The pipes of the {side} cores wait for one another, so {top_worker} works only {top_worker_pct} of the time.
    requires: [kernel_busiest_pct]
    when:
      any:
        - [hidden_pct < 30, hideable_pct >= 10, kernel_busiest_pct <= 90]
        - *filled_by_turns
        - - kernel_busiest_pct < 70
          - second_worker_pct >= 10
          - pipe_sum_pct >= 50
          - any: [worker_sum_pct <= 105, pipe_sum_pct <= 115]
        - [top_worker_pct >= 70, top_worker_pct <= 85, second_worker_pct >= 10, worker_sum_pct <= 105]
    unless:
      any:
        - side_pct < 50
        - ceiling < 1.1
        # This side waits for the other, however it is buffered.
        - busiest_pct < 0.8 * kernel_busiest_pct
        # A timeline shows what sums only suggest.
        - [hidden_pct >= 30, mte2_pct >= 10]
        - [traced == 0, &too_short {any: [task_duration_us < 5, core_time_us < 5]}]
    severity: by gain
    cause: overlap
    explains: [pipes-wait]
    absorbs: [L1_LATENCY_SYNC_SUSPECT]
    ceiling: full overlap
    show: worst bubble
    notes:
      - when: hidden_pct < 30
        title: Load and compute take turns
        confidence: high
      # Loads and stores share the memory, so running them together gains nothing once it is full.
      - when: [memory_rate_pct >= 70, needed_bytes > l2_bytes]
        confidence: low
        text: The tensors already move at {memory_rate_pct} of memory's peak, so overlap may gain little.
      - when: [scalar_pct > 70, worker_sum_pct >= 85]
        text: SCALAR is busy {scalar_pct}, but it also counts as busy while it waits for the other pipes.
      - when: [traced == 0, library == 0]
        collect: [PipeTimeline]
        text: Counters only suggest this. A timeline of the pipes, or the simulator, shows the overlap itself.
    watch:
      when: [hidden_pct >= 30, hidden_pct < 70, hideable_pct >= 10, kernel_busiest_pct <= 80]
      text: Only {hidden_pct} of the shorter of load and compute is hidden behind the other.

  - id: L1_SCALAR_ROUND_TRIPS
    title: Calls wait for the scalar unit, one by one
    sentence: >-
      Each of {round_trips} {trip_opcode} calls has a flag from the scalar unit and one back, so none can overlap the
      next. On {trip_core} the scalar unit waits {trip_wait} for them.
    when: [round_trips >= 32, round_trip_pct >= 10]
    unless: side_pct < 50
    severity: moderate
    ceiling: full overlap
    show: source
    advice: [fewer-syncs]

  - id: L1_SIDES_TAKE_TURNS
    title: Cube and vector cores wait for each other
    sentence: >-
      Neither side is kept busy: {top_worker} works {top_worker_pct} of the time on the {side} cores, and the other
      side's busiest pipe {other_side_pct}.
    when: [top_worker_pct >= 45, top_worker_pct <= 85, other_side_pct >= 25, other_side_pct <= top_worker_pct]
    unless: {any: [ceiling < 1.15, *too_short]}
    severity: by gain
    cause: sides
    explains: [sides-wait]
    ceiling: full overlap
    show: worst bubble
    notes:
      - when: [traced == 0, library == 0]
        collect: [PipeTimeline]
        text: Counters do not show who waits for whom. A timeline of the pipes, or the simulator, does.

  - id: L1_LATENCY_SYNC_SUSPECT
    title: Every pipe is mostly waiting
    sentence: No pipe is busy more than {kernel_busiest_pct} of the time, so waits and latency limit it.
    when: kernel_busiest_pct < 50
    severity: by gain
    cause: overlap
    ceiling: full overlap
    explains: [pipes-wait]
    show: worst bubble
