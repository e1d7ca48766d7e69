# The changes to how work is spread over cores and ranks. kernel.yaml describes the keys.

even-split:
  title: Give every core the same share
  text: >-
    Divide the work by the block count, and hand out the remainder one tile per core instead of all to the last. Check
    that tail blocks take no slower path, such as copies by row.
  check: The slowest core comes close to the mean.
  unless: {any: [block_dim == 1, tail_ratio < 1.05]}
  numbers:
    - text: "{slowest} takes {time_max_us}, and the mean core {time_mean_us}."
  tips:
    matmul: &last_round Split the tiles of the last round again, so that all cores share it.
    attention: Under a causal mask, pair long rows with short ones on each core.
    elementwise: &core_share Give a core at least 4 KiB, in multiples of 512 B, and copy the tail with `DataCopyPad`.
    sort: Merge within each core before merging across cores, and spread the tail tiles.

more-blocks:
  title: Use more cores
  text: Set Block Dim to the number of cores that the platform reports, and split along another axis if the first is too short.
  check: The number of working cores rises, and each one's time falls.
  unless: cores_used_pct > 80
  numbers:
    - text: "Cores at work: {working_cores} of {core_count}."
    - when: [sides == 2, cube_side == 0, cores_used_pct <= 50]
      text: Each cube core has two vector cores. The task type `KERNEL_TYPE_MIX_AIC_1_2` starts both.
  tips:
    matmul: With fewer output tiles than cores and K of 2048 or more, split K too (stream-K).
    elementwise: *core_share
    reduction: With fewer rows than cores, split the reduced axis and combine the parts in a second step.

block-per-core:
  title: Launch one block per core
  text: Set Block Dim (in Triton, the grid) to the number of cores, and loop over equal shares of the tiles inside the kernel.
  check: The blocks per core come to 1, and the task gets shorter.
  unless: waves <= 1
  numbers:
    - text: Now {block_dim} blocks run on {core_count} cores.
  tips:
    matmul: *last_round

fewer-blocks:
  title: Start fewer cores for small inputs
  text: Each core adds launch time. Choose Block Dim so that a core gets at least a few KiB.
  check: The time outside the cores falls.
  unless: block_dim == 1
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
  text: Raise `tileCnt`, so that more of the shorter part runs beside the longer. Each round must still fill the cores.
  check: The fused time comes closer to the longer of the two parts.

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
