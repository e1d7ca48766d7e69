# The changes to how work is spread over cores and ranks. kernel.yaml describes the keys.

even-split:
  title: Give every core the same share
  text: >-
    Divide the work by the block count, and hand out the remainder one tile per core instead of all to the last. Check
    that tail blocks take no slower path, such as copies by row.
  check: The slowest core comes close to the mean.
  unless: block_dim == 1
  done:
    - when: tail_ratio < 1.05
      text: "The slowest core takes only {tail_ratio} the mean."
  numbers:
    - text: "{slowest} takes {time_max_us}, and the mean core {time_mean_us}."
  tips:
    matmul: &last_round Split the tiles of the last round again, so that all cores share it.
    attention: Under a causal mask, pair long rows with short ones on each core.
    elementwise: &core_share Give a core at least 4 KiB, in multiples of 512 B, and copy the tail with `DataCopyPad`.
    sort: Merge within each core before merging across cores, and spread the tail tiles.

more-blocks:
  title: Use more cores
  text: >-
    Launch as many blocks as the chip has cores, and give each a tile: make the tiles smaller, or split another axis.
  check: The number of working cores rises, and each one's time falls.
  done:
    - when: cores_used_pct >= 100
      text: "All {working_cores} cores work already."
  api:
    ascendc: >-
      `GetCoreNumAiv` and `GetCoreNumAic` give the counts.
    triton: >-
      Make the grid `num_vectorcore` long, or `num_aicore` with `tl.dot`.
    tilelang: >-
      Raise the count in `T.Kernel`.
  numbers:
    - text: "Cores at work: {working_cores} of {core_count}."
  tips:
    elementwise: *core_share

split-reduction:
  title: Split the summed axis over the cores
  text: Let each core sum a part of K, or of the reduced axis, and combine the parts in a second step or with atomic adds.
  check: The number of working cores rises. Rounding can change.
  unless: {any: [is_elementwise == 1, is_conversion == 1, is_gather == 1]}

split-vector-cores:
  title: Give both vector cores their own half
  text: Each cube core has two vector cores. Start both, and let each take half of the rows, not the same ones.
  check: The time of the vector side falls.
  soc: [a2, a3, a5]
  unless: {any: [mixed == 0, sides == 1, cube_side == 1]}
  api:
    ascendc: The task type `KERNEL_TYPE_MIX_AIC_1_2` starts both, and `GetSubBlockIdx` tells them apart.
    triton: >-
      Loop over the halves with `extension.parallel` and `bind_sub_block=True`, from `triton.language.extra.cann`.
    tilelang: >-
      Split the rows by `vid`, or give `T.Kernel` `threads=2`.

block-per-core:
  title: Launch one block per core
  text: >-
    Launch as many blocks as the chip has cores, and loop over equal shares of the tiles inside the kernel.
  check: The blocks per core come to 1, and the task gets shorter.
  unless: {any: [waves <= 1, block_dim == 1]}
  api:
    triton: >-
      Make the grid `num_vectorcore` long, or `num_aicore` with `tl.dot`. If the programs are independent,
      `TRITON_ALL_BLOCKS_PARALLEL=1` adds the loop for you.
    tilelang: >-
      Give `T.Kernel` the number of cores, and loop with `T.Persistent`.
  numbers:
    - text: Now {block_dim} blocks run on {core_count} cores.
  tips:
    matmul: *last_round

fewer-blocks:
  title: Start fewer cores for small inputs
  text: Each core adds launch time. Launch so few blocks that a core gets at least a few KiB.
  check: The time outside the cores falls.
  unless: {any: [block_dim == 1, task_duration_us > 100]}
  api:
    triton: >-
      Shorten the grid.
    tilelang: >-
      Lower the count in `T.Kernel`.
  numbers:
    - text: Now {block_dim} blocks share {needed_bytes}.

profile-kernel:
  title: Look at each core's time
  text: Collect this kernel with `msprof op`, which gives a row per block.
  check: Cores shows whether a few blocks are slow.

shorter-chain:
  title: Shorten the chain
  text: >-
    Split its longest tasks into more tiles, so that they spread over idle cores and the next stage can start on the
    first tile. Merge short tasks that follow one another.
  check: The critical path gets shorter.

# Communication inside a kernel (MC2)

local-rank:
  title: Compute the local rank's part separately
  text: It needs no communication. Put it first if communication comes before the matmul, else last.
  check: The fused time comes closer to the longer of the two parts.

more-rounds:
  title: Cut the work into more rounds
  text: With more rounds, more of the shorter part runs beside the longer. Each round must still fill the cores.
  check: The fused time comes closer to the longer of the two parts.
  api:
    ascendc: >-
      Raise `tileCnt`.

round-sizes:
  title: Mix long and short rounds
  text: >-
    Use mostly short rounds where communication is longer, and mostly long ones where compute is. Put a short one at
    the end that cannot be hidden, and measure each candidate.
  check: The fused time falls.
  tips:
    mc2: Size a short round as the long one divided by the ratio of the two times, rounded up to 16 rows.

equal-rounds:
  title: Keep the rounds equal
  text: With both parts equally long, equal rounds hide the most.
  check: The fused time is close to either part's.

few-rounds:
  title: Use few rounds and tune the matmul
  text: There is little communication to hide, and every extra round makes the matmul less efficient.
  check: The time of compute alone falls.
