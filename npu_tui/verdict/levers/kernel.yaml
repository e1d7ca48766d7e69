# The changes that rules can advise, by id. Names in backticks are code.
#
#   title, text  what to do
#   titles       by language, where `title` would be foreign to it
#   check        which number should move afterwards
#   caller       true if it is open to someone who only calls a library's kernel
#   soc          the chip families that have it; all, if left out
#   written_in   the languages that have it, with `unknown` for a kernel whose language is not known; all, if left out
#   same_as      the lever of which it is another spelling. The list of edits has only one of them
#   unless       a condition under which it cannot help
#   done         conditions under which the counters show that it is in place, each with the reason
#   api          by language: how to write it. `text` names no API
#   numbers      sentences with this kernel's figures. Each is shown if its facts are known and its `when` holds
#   tips         one more sentence for a family of operators. One with code is for Ascend C

# Overlap

double-buffer:
  title: Give each queue two buffers
  titles: {triton: &overlap Load the next tile while this one is computed, tilelang: *overlap}
  text: >-
    Load the next tile into a second buffer while this one is computed. Tiles must then fit in half the room, and a
    core needs several of them.
  check: The hidden share rises towards 100%, and the pipes add up to well over 100%.
  done:
    # With two buffers, the first load still stands alone, so a loop over four tiles hides only 75%.
    - when: hidden_pct >= 70
      text: "Load and compute overlap by {hidden_pct} already."
  api:
    ascendc: >-
      Call `InitBuffer(queue, 2, bytes)` for the input and output queues. With raw buffers, alternate between two,
      each with its own event id.
    triton: >-
      Loop over tiles inside the kernel, and leave room in UB for two: `multibuffer` does nothing otherwise. It is on
      by default, except on Ascend 950, where you pass `multibuffer=True`. `num_stages` has no effect here.
    tilelang: >-
      Write the loop over tiles as `T.Pipelined(n, num_stages=2)`, and never inside another one. The MLIR back end
      does it by itself while `npuir.enable_auto_multi_buffer` is on.
  numbers:
    - text: Load and compute overlap by {hidden_pct} now.
    - when: [traced == 0, worker_sum_pct <= 105]
      text: The busy shares of the pipes other than SCALAR add up to {worker_sum_pct}. Overlap takes that above 100%.
    - &vector_tile
      when: is_matmul == 0
      text: A tile of {tile} elements fits with two buffers, before any temporaries (`npu-tui tiles` lists more).
    - &cube_tile
      when: is_matmul == 1
      text: A tile of {tile} fits L1 and L0 with two buffers (`npu-tui tiles` lists more).
  tips:
    matmul: &ping_pong Alternate between two buffers in L1 and in L0A and L0B, and load the next K step early.
    reduction: &whole_rows If rows fit in UB, load many whole rows at once and finish them there.

preload:
  title: Start the next load earlier
  text: Issue the copy of tile n + 1 before the wait for tile n, and the first copy before the rest of the set-up.
  check: The main pipe's bubbles during MTE2 shrink.
  same_as: double-buffer
  api:
    triton: >-
      The compiler does this for a loop over tiles, with `multibuffer=True`.
    tilelang: >-
      `T.Pipelined` with `num_stages=2` does this. Do not nest it.
  tips:
    matmul: *ping_pong

fewer-syncs:
  title: Remove waits that guard nothing
  text: >-
    Let only the two pipes that share the data wait for each other. Move barriers, and scalar reads of vector results,
    out of the inner loop. Drop a wait only if you can show that it is redundant.
  check: The time in which no pipe works falls, and the busiest pipe's share rises.
  api:
    ascendc: >-
      Replace any `PipeBarrier<PIPE_ALL>` with a flag between those two pipes.
    triton: >-
      Remove `tl.debug_barrier`. Give a masked `tl.load` `care_padding=False` if the masked elements are never used:
      they are then undefined. It is ignored where `other` is given.
    tilelang: >-
      Replace `T.barrier_all` with `T.set_flag` and `T.wait_flag`, or let `TL_ASCEND_AUTO_SYNC` place the waits.
  tips:
    mc2: &isolate >-
      Time compute and communication alone first, and give them with --compute-only and --comm-only. Waiting for
      other cards can look like a busy MTE2 or an idle core.
    reduction: &brcb Spread a row's result with `Brcb` instead of reading it with `GetValue`.

overlap-sides:
  title: Let cube and vector work on different tiles
  text: >-
    Pass results through several workspace slots (four is usual), so that the cube starts the next tile while the
    vector cores finish this one. Use both vector cores of each cube core.
  check: The busiest pipe's share rises on both sides.
  unless: sides == 1
  api:
    ascendc: >-
      Give each slot its own `CrossCoreSetFlag`.
    triton: >-
      Launch with `set_workspace_multibuffer=4`, which needs `limit_auto_multi_buffer_only_for_local_buffer=False`.
      Then try `enable_hivm_auto_cv_balance`, `tile_mix_vector_loop` and `tile_mix_cube_loop`.
    tilelang: >-
      Put both sides in one `T.Pipelined` loop, with `TL_ASCEND_AUTO_CV_COMBINE` and `TL_ASCEND_AUTO_CV_SYNC` on. Do
      not nest it.
  tips:
    attention: Synchronise per stage, so that the softmax of one block runs beside the matmul of the next.

unit-flag:
  title: Overlap the write-out with the next Mmad
  text: >-
    Write one result out while the cube works on the next, or alternate between two halves of L0C.
  check: The CUBE share rises.
  api:
    ascendc: >-
      Set `unitFlag` on `Mmad` and `Fixpipe`.
    triton: >-
      Launch with `unit_flag=True`.
  unless: &no_cube {any: [cube_side == 0, [cube_pct == 0, mte1_pct == 0]]}

# Loads and stores

larger-copies:
  title: Make copies larger
  text: >-
    Move 16 KiB or more in each copy. Replace a loop over rows with one strided copy, and read contiguous memory.
  check: The copy instructions get fewer, and the bandwidth while busy rises.
  done:
    - when: [copy_bytes >= 16384, bulk_copy_bytes >= 16384]
      text: "Copies of {bulk_copy_bytes} or more move most of the bytes already."
    - when: copy_bytes >= 16384
      text: "A copy moves {copy_bytes} on average already."
  api:
    ascendc: >-
      Give one `DataCopy` a block count and strides.
    triton: >-
      Raise the `tl.constexpr` block size, or take several rows in one `tl.load`.
    tilelang: >-
      Give `T.copy` a larger buffer, with several rows.
  numbers:
    - when: copy_bytes >= 2048
      text: A copy moves {copy_bytes} on average now.
    - when: [is_matmul == 0, row_bytes > 64, row_bytes < 16384]
      text: One row is only {row_bytes}, so copy several rows at a time.
    - when: [is_matmul == 0, memory_rate_pct < 80]
      text: Its {needed_bytes} move at {memory_rate_pct} of memory's peak.
    - *vector_tile
    - *cube_tile
  tips:
    matmul: &deep_loads >-
      Load several K steps into L1 at once (in the Matmul API: the MDL template, and a larger `depthA1` and `depthB1`).
      Gather scales and biases into one load.
    reduction: *whole_rows
    broadcast: &expand >-
      Load the small operand once and expand it in UB: `Duplicate` for one value, `Broadcast` for an axis inside the tile.
    conversion: &fold >-
      Fold the change into the strides of `DataCopy` while the inner run is long. Otherwise load whole tiles and
      transpose in UB with `TransDataTo5HD`.
    gather: Copy whole rows per index, and merge runs of neighbouring indices.

larger-tiles:
  title: Use larger tiles
  text: Size tiles to fill the buffer, so that each instruction, flag and iteration covers more data.
  check: The instruction counts fall, and the time of SCALAR and of the copies with them.
  same_as: larger-copies
  api:
    triton: >-
      Raise the `tl.constexpr` block sizes, or give a program several rows. `triton.autotune` can try them.
    tilelang: >-
      Enlarge the shapes of the `T.alloc_*` buffers, and `T.copy` with them.
  numbers:
    - when: [cube_side == 1, mte2_pct > 50]
      text: A deeper tile makes each load larger, and a wider one loads each operand fewer times.
    - *vector_tile
    - *cube_tile
  tips:
    matmul: *deep_loads
    elementwise: A tile is UB divided by twice the number of inputs, outputs and temporaries, rounded down to 256 B.
    reduction: *whole_rows
    sort: &sort Sort tiles of up to 4096 values, in multiples of 32, and merge four ways with `MrgSort`.

align-copies:
  title: Align global addresses to 512 B
  text: Start each core's share, and each row of a strided copy, on a 512 B boundary. Pad the rows if needed.
  check: The bandwidth while busy rises for the same bytes.
  done:
    - when: row_aligned == 1
      text: "The rows are aligned already."
  api:
    triton: >-
      Make a block's last axis a multiple of 32 B, and of 512 B with `tl.dot`.
    tilelang: >-
      Choose the last side of the buffers of `T.copy` to match.
  numbers:
    - &padded_row
      when: row_aligned == 0
      text: A row of {row_elements} elements is no multiple of 512 B. One of {padded_row_elements} is.
  tips:
    conversion: *fold
    attention: &scores Scores leave L0C for every block. Keep the workspace rows aligned, and small enough to stay in L2.

stagger-addresses:
  title: Keep the cores off the same address
  text: >-
    Requests for one address are served one after another. Where cores read the same data, let each start at another
    offset, such as its block index times a tile, and wrap around. Start each core's share on a 512 B boundary.
  check: The bandwidth while busy rises for the same bytes.
  unless: shown_cores == 1
  numbers:
    - when: load_rate_pct < 10
      text: The inputs are only {input_bytes}, and {working_cores} cores load them.
  tips:
    matmul: Lay the cores out in a grid that is near to square, so that fewer of them share a row or a column of tiles.

l2-bypass:
  title: Let inputs that are read once bypass L2
  text: >-
    Turn caching off for each global tensor that is read once. It then evicts nothing, and results can stay in L2.
  check: The time falls for the same bytes.
  unless: {any: [needed_bytes <= l2_bytes, compute_floor == 1, input_bytes > 0.9 * needed_bytes]}
  soc: [a2, a3, a5]
  api:
    ascendc: >-
      Call `SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE)` on it.
  numbers:
    - when: input_bytes > l2_bytes
      text: The inputs are {input_bytes}, and L2 holds {l2_bytes}.

l2-hints:
  title: Keep reused data in L2
  text: >-
    Split data that is larger than L2 into passes that fit, and finish each before the next.
  check: The L2 hit rate rises.
  api:
    ascendc: >-
      Turn caching off with `SetL2CacheHint` for tensors that are read once.
  unless: {any: [needed_bytes <= l2_bytes, is_elementwise == 1]}
  numbers:
    - text: The tensors are {needed_bytes}, and L2 holds {l2_bytes}.

block-order:
  title: Reorder blocks to share data
  text: Give cores that run at the same time neighbouring tiles, for example in a serpentine order.
  check: The L2 hit rate rises, and the cores' times come closer.
  unless: shown_cores == 1
  api:
    triton: >-
      Group the program ids, as `tl.swizzle2d` does.
    tilelang: >-
      Use `T.use_swizzle`.

fewer-bytes:
  title: Load fewer bytes
  text: Keep an operand that is used again in UB or L1, and order the loops so that it is loaded once.
  check: The bytes from GM fall, and MTE2 time with them.
  done:
    - when: moved_ratio < 1.1
      text: "Each byte is moved once already."
    - when: [memory_rate_pct >= 80, needed_bytes > l2_bytes]
      text: "The tensors move at {memory_rate_pct} of memory's peak, so nothing is loaded twice."
  numbers:
    - text: The cores move {moved_ratio} the {needed_bytes} that the shapes need.
  tips:
    matmul: >-
      An operand that fits in half of L1 can stay there. Otherwise widen the tile: each operand is loaded once per
      tile of the other's free axis.
    mc2: *isolate
    attention: &resident_q Keep Q in L1, and process more query rows per pass over K and V, for example all heads of a group.
    reduction: A row that does not fit is read once per pass. Carry a running maximum and sum to save a pass.
    broadcast: *expand

stay-on-chip:
  title: Keep intermediate results on the chip
  text: Fuse the steps that write a tensor to global memory and read it back, and pass it on in UB, L1 or L0C.
  check: The bytes to and from GM fall.
  unless: {any: [moved_ratio < 1.1, [memory_rate_pct >= 80, needed_bytes > l2_bytes]]}
  tips:
    attention: *resident_q

# The cube

use-cube:
  title: Multiply on the cube
  text: Give the product of matrices to the cube, in tiles whose sides are multiples of 16.
  check: CUBE starts to work, and the time falls.
  unless: cube_could_help == 0
  api:
    ascendc: Use the Matmul API, or `Mmad`.
    triton: Use `tl.dot` instead of a product and a sum.
    tilelang: Use `T.gemm`.

fewer-cube-messages:
  title: Send the cube fewer messages
  text: >-
    Where vector cores drive the cube, each call is a message that its scalar unit must handle. Let the cube cores run
    the matmul by themselves, or ask for many tiles in one call.
  check: The SCALAR share of the cube cores falls.
  written_in: [ascendc, unknown]
  soc: [a2, a3, a5]
  api:
    ascendc: Define `ASCENDC_CUBE_ONLY` if there is no vector work. Otherwise prefer `IterateAll` to `Iterate`.

cube-shapes:
  title: Give the cube full tiles
  text: >-
    Make M, N and K of each cube instruction multiples of 16 and as large as L0 allows. Skip tiles that are all
    padding or masked.
  check: CUBE time falls for the same result.
  unless: *no_cube
  done:
    - when: cube_excess < 1.2
      text: "While busy, the cube works at about its peak already."
  numbers:
    - text: The cube takes {cube_excess} the time that these operations need at its peak.
    - *cube_tile
  tips:
    attention: Pad the head size and the block of keys to multiples of 16, and skip blocks that the mask hides.

l0-reuse:
  title: Reuse operands in L0
  text: >-
    Widen the cube's tile until L0C is full, and keep one operand in L0A or L0B across the inner loop.
  check: The bytes from L1 to L0 and the MTE1 share fall.
  api:
    ascendc: >-
      In the Matmul API, raise `baseM` and `baseN`.
  unless: *no_cube
  numbers: [*cube_tile]

accumulate-in-l0c:
  title: Write each result once
  text: >-
    Accumulate over all of K in L0C before writing the result out, and convert to the output type on the way.
  check: The bytes out of L0C fall.
  unless: *no_cube
  tips:
    attention: *scores

# The vector unit

fewer-vector-ops:
  title: Do the same with fewer vector instructions
  text: >-
    Use fused forms, and fill the whole width of each instruction. Compute what does not change once, outside the
    loop. Replace a division by a constant with a multiplication.
  check: VECTOR time falls.
  api:
    ascendc: >-
      Use `Axpy`, and `Muls` instead of `Duplicate` and `Mul`.
  unless: cube_side == 1
  numbers:
    - when: vector_pct > 50
      text: A core spends {element_cycles} cycles per element now.
    - when: [simt == 1, type_bits <= 16]
      text: A thread can work on two {type_bits}-bit elements at once.
  tips:
    elementwise: &one_cast Apply the whole chain of steps to a tile between one pair of casts.
    reduction: >-
      For an axis of at most 16 fp32 or 32 16-bit values, transpose and reduce across rows. Add long rows as a tree
      before the final reduce.
    sort: *sort

fewer-casts:
  title: Cast less
  text: Convert once on the way in and once on the way out, a whole tile at a time. Stay in 16 bits where precision allows.
  check: The fp32 share and VECTOR time fall.
  unless: {any: [type_bits >= 32, is_conversion == 1]}
  numbers:
    - text: fp32 instructions take {fp32_pct} of the time now.
  tips:
    elementwise: *one_cast

bank-conflicts:
  title: Remove UB bank conflicts
  text: >-
    Pad buffers and the rows of a tile by 32 B, so that the operands of one instruction lie in different banks. For
    conflicts within a bank group, change the block and repeat strides.
  check: The conflict share falls below 5%.
  unless: cube_side == 1
  done:
    - when: conflict_pct < 2
      text: "Conflicts take only {conflict_pct} of the time."
  numbers:
    - text: Conflicts take {conflict_pct} of the time now.
    - when: simt == 1
      text: Neighbouring threads should read neighbouring addresses in UB.

registers:
  title: Chain steps in registers
  text: >-
    Put consecutive vector steps in one vector function, so that intermediate values skip UB.
  check: UB traffic and VECTOR time fall. Rounding can change.
  written_in: [ascendc, unknown]
  api:
    ascendc: >-
      Keep them in a `RegTensor`.
  soc: [a5]
  unless: {any: [is_conversion == 1, cube_side == 1]}

stage-in-ub:
  title: Stage the data in UB
  text: >-
    If SIMT threads read and write global memory themselves, copy whole tiles to UB instead. Let the threads work
    there, and copy the result back in one piece.
  check: VECTOR time falls, and MTE2 and MTE3 start to work.
  api:
    ascendc: >-
      Use `DataCopy`, or neighbouring threads on neighbouring addresses.
  soc: [a5]
  unless: {any: [mte2_pct >= 10, cube_side == 1]}
  numbers:
    - text: Its {needed_bytes} move at {memory_rate_pct} of memory's peak.

simt-threads:
  title: Try another number of SIMT threads
  text: >-
    Threads share the registers, so too many make each spill to the stack, and too few hide no latency. Halve or
    double the thread count and its launch bound, and loop over the rest.
  check: The compiler reports no stack use, and VECTOR time falls.
  soc: [a5]
  unless: {any: [simt == 0, mte2_pct >= 10, cube_side == 1]}

# The scalar unit

hoist-scalar:
  title: Move scalar work out of the inner loop
  text: >-
    Work out offsets, divisions and branches on the host or before the loop. Make shapes compile-time constants, and
    treat the tail outside the main loop.
  check: The SCALAR share falls.
  api:
    triton: >-
      Declare sizes and strides as `tl.constexpr`.
  tips:
    matmul: Give the Matmul API a constant tiling, and let one `IterateAll` cover many tiles.
    broadcast: Merge neighbouring axes on the host. An axis outside the tile needs only an offset.

no-element-access:
  title: Replace access by element
  text: >-
    A loop that reads or writes single elements runs on the scalar unit. Use a vector instruction, a gather or a
    strided copy.
  check: The SCALAR share falls and the VECTOR share rises.
  written_in: [ascendc, unknown]
  api:
    ascendc: >-
      Replace `GetValue` and `SetValue` with `Gather`, `Select` or `DataCopy`.
  unless: {any: [cube_side == 1, element_cycles < 0.5]}
  numbers:
    - text: A core spends {element_cycles} cycles per element, where one vector instruction covers 256 B.
  tips:
    reduction: *brcb
    conversion: *fold
    gather: On Ascend 950, use SIMT, with a grid-stride loop, many threads and few calls of `asc_vf_call`.

avoid-scalar-lowering:
  title: Rewrite what the compiler made scalar
  text: >-
    An operation that the vector unit lacks becomes a loop over elements. On A2 and A3, look for int64 arithmetic,
    integer remainders and comparisons, shifts by a tensor, cumulative sums along the last axis, and scattered loads.
  check: The SCALAR share falls and the VECTOR share rises.
  same_as: no-element-access
  written_in: [triton, tilelang]
  unless: cube_side == 1
  api:
    triton: >-
      Convert with `.to(tl.int32)` or `.to(tl.float32)` where the values fit, and keep each `tl.load` contiguous along
      an axis. A comparison that only masks a load or a store normally costs nothing.
    tilelang: >-
      A buffer that is indexed in a serial loop is read by element, as is one in a `T.Parallel` loop that cannot be
      vectorised. `T.tile.*` calls are vector code.

lighter-start:
  title: Make the kernel's start lighter
  text: >-
    Pass fewer parameters, do less before the first load, and start no side that has no work.
  check: The time before the first load falls.
  api:
    ascendc: >-
      Shrink TilingData, create `TPipe` outside the kernel's object, and declare the kernel's task type.
  unless: [task_duration_us > 200, overhead_pct < 10]

smaller-code:
  title: Make the hot loop smaller
  text: Unroll and inline less, and compile separate variants by tiling key instead of branching between them in the loop.
  check: The instruction cache's miss rate falls.

find-stall:
  title: Find the lines that stall
  text: Open Source, and look at what the instructions with the most samples wait for.
  check: That reason's share of the samples falls.
  api:
    ascendc: >-
      Build with `-g` to get the lines.
    triton: >-
      Set `TRITON_DISABLE_LINE_INFO=0` and `TRITON_ALWAYS_COMPILE=1` to get the lines.
