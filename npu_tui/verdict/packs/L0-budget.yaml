# The findings for parts of the budget that no other rule speaks for. They have no threshold: each is judged only where
# its part is the largest, is large, or is the cause behind one of the first three edits.
schema: npu-tui.rules/1
rules:
  - id: L2_LAUNCH_COST
    title: The launch takes part of the time
    sentence: Starting and ending the task takes {launch_part_pct} of its time.
    when: launch_part_pct > 0
    explains: [launch]
    <<: &of_the_budget {fallback: true, severity: by gain, ceiling: its part, show: cores, yields_to: [limit]}

  - id: L2_IDLE_CORES
    title: Some cores are idle
    sentence: Work that is spread evenly over all cores would save {cores_part_pct} of the time.
    when: cores_part_pct > 0
    explains: [unused-cores, uneven-cores, slow-cores]
    <<: *of_the_budget

  - id: L2_BLOCK_STARTS
    title: Each core starts many blocks
    sentence: "{block_dim} blocks run on {core_count} cores, and starting one costs a core about 1 us."
    when: waves > 1
    explains: [block-starts]
    <<: *of_the_budget

  - id: L1_SIDES_WAIT
    title: Cube and vector cores wait for each other
    sentence: The busiest pipe, {top_worker}, works only {busiest_known_pct} of the time while both sides are in use.
    when: sides_part_pct > 0
    explains: [sides-wait]
    show: worst bubble
    <<: *of_the_budget

  - id: L1_PIPES_WAIT
    title: The pipes wait for one another
    sentence: The busiest pipe beside SCALAR, {top_worker}, works only {busiest_known_pct} of the time.
    when: waits_part_pct > 0
    explains: [pipes-wait]
    show: worst bubble
    <<: *of_the_budget

  - id: L1_SCALAR_WORK
    title: Scalar code delays the other pipes
    sentence: SCALAR is busy {scalar_pct} of the time on the {side} cores, partly while no other pipe works.
    when: scalar_pct > 0
    explains: [scalar]
    ceiling: free SCALAR
    show: SCALAR
    <<: *of_the_budget

  - id: L1_BUSIEST_PIPE
    title: "{top_worker} has the most work"
    sentence: "{top_worker} is busy {busiest_known_pct} of the time on the {side} cores."
    when: busiest_known_pct > 0
    explains: [busiest-pipe]
    ceiling: free busiest pipe
    <<: *of_the_budget

  - id: L1_UNEXPLAINED
    title: The capture does not explain all of the time
    sentence: The pipes that would explain {unexplained_part_pct} of the time are not in the capture.
    when: [unexplained_part_pct > 0, measured == 1]
    explains: [unexplained]
    confidence: low
    ceiling: floor
    <<: *of_the_budget
    notes:
      - when: measured == 1
        collect: [PipeUtilization]
        text: Slow copies and slow arithmetic look the same here. The PipeUtilization counters tell them apart.
