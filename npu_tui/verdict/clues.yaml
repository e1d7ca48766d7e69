# Evidence in a capture that makes some levers more or less likely than they are for their cause in general.
#
#   fact, from, to  the clue grows from nothing at `from` to its full strength at `to`, evenly in the fact's logarithm
#   levers          what each lever's chance is multiplied by at full strength. It holds for the lever's other spellings too
#   causes          the causes for which it counts; all, if left out
#   when, unless    conditions under which the fact means this
#   text            the reason. It is told with each lever that the clue moves up
#
# A clue without `fact` is at full strength. One that only moves levers down needs no text.

# The size of copies
- {fact: copy_bytes, from: 8192, to: 512, levers: {larger-copies: 4},
   text: "A copy moves only {copy_bytes} on average, so its fixed cost is larger than the time for its bytes."}
- {fact: bulk_copy_bytes, from: 16384, to: 65536, levers: {larger-tiles: 0.15}}
- {fact: row_bytes, from: 256, to: 16, levers: {larger-copies: 3},
   text: "The last axis is only {row_bytes}, so work row by row wastes most of each instruction."}
- {fact: copy_rate_pct, from: 40, to: 5, when: mte2_pct > 10, levers: {larger-copies: 2.5, fewer-bytes: 1.5},
   text: "While they run, the copies deliver only {copy_rate_pct} of the bytes that they could."}
- {fact: mte3_pct, from: 15, to: 45, when: mte2_pct > 0, unless: memory_rate_pct >= 60, levers: {larger-copies: 1.5},
   text: "Stores are busy {mte3_pct} of the time. Large stores seldom take that long."}
# Small pieces need many instructions, and the scalar unit issues each.
- {fact: scalar_pct, from: 25, to: 5, causes: [vector, pipes-wait, sides-wait], levers: {larger-tiles: 0.3}}
- {fact: scalar_pct, from: 40, to: 80, when: sides == 1, causes: [vector], levers: {larger-tiles: 2.5},
   text: "SCALAR is busy {scalar_pct} beside VECTOR, which points to many short instructions."}

# What is loaded, and from where
- {fact: load_rate_pct, from: 10, to: 1, when: [input_bytes <= l2_bytes, working_cores > 1], unless: {any: [moved_ratio < 2, row_bytes < 128]},
   levers: {stagger-addresses: 12, fewer-bytes: 2},
   text: "Loading the inputs once would need only {load_rate_pct} of this MTE2 time, so many cores may load the same data."}
- {fact: moved_ratio, from: 1.2, to: 3, when: is_matmul == 0, levers: {fewer-bytes: 4, stay-on-chip: 2},
   text: "The cores move {moved_ratio} the bytes that the shapes need."}
- {fact: reloaded_pct, from: 10, to: 50, levers: {fewer-bytes: 4},
   text: "{reloaded_pct} of the loaded bytes are a copy that the same core has made before."}
- {when: reloaded_pct < 2, levers: {fewer-bytes: 0.2}}
- {when: [row_aligned == 0, row_bytes > 512], levers: {align-copies: 10, pad-shapes: 10},
   text: "A row that starts inside a 512 B line of memory needs one more request."}
- {fact: memory_rate_pct, from: 65, to: 90, when: needed_bytes > l2_bytes,
   levers: {larger-copies: 0.25, double-buffer: 0.25, fewer-bytes: 0.25, more-blocks: 0.25}}
- {fact: memory_rate_pct, from: 65, to: 90, when: needed_bytes > l2_bytes, causes: [unexplained], levers: {fewer-vector-ops: 0.25}}
- {fact: memory_rate_pct, from: 65, to: 90, when: [input_bytes > l2_bytes, input_bytes <= 0.9 * needed_bytes], levers: {l2-bypass: 4},
   text: "The tensors already move at {memory_rate_pct} of memory's peak. What is left is to keep the results in L2."}
- {fact: traffic_pct, from: 40, to: 90, unless: gm_peak_pct < 20, levers: {fewer-bytes: 2, larger-copies: 0.6},
   text: "The cores ask for up to {traffic_pct} of memory's peak, so faster copies gain little."}
- {when: [is_matmul == 1, input_bytes > l2_bytes], levers: {block-order: 2.5, l2-hints: 2.5},
   text: "The operands do not fit in L2, so the order of the tiles decides how often memory is read."}

# Overlap
- {fact: worker_sum_pct, from: 105, to: 150, unless: hidden_pct >= 0, levers: {double-buffer: 0.4, fewer-syncs: 0.6}}
- {fact: hidden_pct, from: 40, to: 90, levers: {double-buffer: 0.25}}
- {fact: hidden_pct, from: 40, to: 10, levers: {double-buffer: 2},
   text: "The timeline shows that load and compute take turns."}

# The scalar unit
- {fact: scalar_lead, from: 0.8, to: 3, levers: {no-element-access: 3},
   text: "SCALAR works {scalar_lead} as long as all other pipes together, so it handles the data itself."}
- {fact: scalar_lead, from: 1.5, to: 0.5, levers: {no-element-access: 0.5}}
- {fact: task_duration_us, from: 20, to: 5, causes: [scalar], levers: {no-element-access: 0.3, lighter-start: 2},
   text: "In so short a kernel, much of the scalar time is its set-up."}
- {fact: scalar_pct, from: 50, to: 85, when: [cube_side == 1, mixed == 1], levers: {fewer-cube-messages: 2},
   text: "The cube cores' scalar unit is busy {scalar_pct} of the time, with vector cores beside it."}
- {when: mixed == 0, levers: {fewer-cube-messages: 0.5}}
- {fact: element_cycles, from: 3, to: 30, when: task_duration_us > 25, unless: {any: [scalar_pct >= 0, simt == 1]}, levers: {no-element-access: 8},
   text: "So many cycles for each element point to a loop on the scalar unit."}
- {when: [type_bits >= 64, scalar_pct > 0], levers: {narrower-type: 6},
   text: "The vector unit has few instructions for 64-bit types, so they often run on the scalar unit."}
- {fact: icache_miss_pct, from: 2, to: 15, levers: {smaller-code: 10},
   text: "{icache_miss_pct} of instruction fetches miss the cache."}

# The vector unit
- {fact: conflict_pct, from: 2, to: 10, causes: [vector], levers: {bank-conflicts: 12},
   text: "The counters show that operands collide in UB."}
- {when: is_conversion == 1, levers: {bank-conflicts: 4, fewer-vector-ops: 0.1},
   text: "A change of layout does no arithmetic, and its strided access to UB often conflicts."}
- {when: simt == 1, levers: {stage-in-ub: 8, simt-threads: 4, larger-copies: 0.5, double-buffer: 0.5, registers: 0.2, fewer-casts: 0.2},
   text: "Its threads probably read global memory themselves, which counts as VECTOR time."}
- {fact: fp32_pct, from: 30, to: 70, levers: {fewer-casts: 4},
   text: "If the data has 16 bits, casts are part of the fp32 time."}

# The cube
- {when: cube_could_help == 1, levers: {use-cube: 3},
   text: "Its products of matrices run on other units, and the cube is idle."}
- {fact: cube_excess, from: 1.2, to: 2, levers: {cube-shapes: 2, larger-tiles: 2},
   text: "The cube takes {cube_excess} the time that its operations need, so the tiles are too small."}
- {fact: cube_excess, from: 1.3, to: 1.05, levers: {double-buffer: 1.6, block-order: 1.6},
   text: "While busy, the cube works at about its peak. What is left is the time in which it waits."}

# The number of cores
- {fact: bytes_per_core, from: 16384, to: 1024, when: task_duration_us < 25, levers: {fewer-blocks: 8, more-blocks: 0.2},
   text: "A core gets only {bytes_per_core}, which takes less time than starting the core."}
- {fact: bytes_per_core, from: 2048, to: 512, levers: {larger-copies: 0.3}}
- {fact: bytes_per_core, from: 16384, to: 65536, levers: {fewer-blocks: 0.2}}
- {fact: cores_used_pct, from: 100, to: 80, causes: [unused-cores], levers: {more-blocks: 1.5},
   text: "More cores help with whatever limits one, unless memory is full."}
- {fact: wave_fill_pct, from: 100, to: 80, causes: [uneven-cores], levers: {block-per-core: 2.5},
   text: "The last wave of blocks leaves cores idle."}
- {fact: results_per_core, from: 1, to: 0.2, levers: {split-reduction: 10},
   text: "There are fewer rows or tiles of results than cores, so only the summed axis is left to split."}
