# Inside a pipe: caches and stalls. The counters do not say how much time these cost, so none has a ceiling.
schema: npu-tui.rules/1
rules:
  - id: L0_ICACHE_MISS
    title: Instruction fetches miss the cache
    sentence: On the {side} cores {icache_miss_pct} of instruction fetches miss.
    when: icache_miss_pct > 15
    unless: side_pct < 50
    severity: by gain
    show: cores
    advice: [smaller-code]
    notes:
      - when: top_worker_pct > 70
        severity: light
        confidence: low
        text: Another pipe stays busy, so the misses may cost nothing.

  - id: L0_L2_LOW_HIT
    title: Most memory requests miss L2
    sentence: Only {l2_hit_pct} of requests are served by L2.
    requires: [l2_hit_pct]
    when: l2_hit_pct < 50
    unless: {any: [[mte2_pct < 30, mte3_pct < 30], moved_ratio < 1.1]}
    severity: by gain
    show: L2
    advice: [l2-hints, block-order, l2-bypass, stay-on-chip]
    notes:
      - when: l2_hit_pct < 50
        text: Data that is read once has to miss. This matters only if the kernel reads something twice.

  - id: L0_STALL_DOMINANT
    title: One kind of stall dominates
    sentence: "{top_stall_pct} of the stalled samples are due to {stall}."
    when: top_stall_pct > 40
    severity: by gain
    confidence: low
    show: source
    advice: [find-stall, fewer-syncs]
