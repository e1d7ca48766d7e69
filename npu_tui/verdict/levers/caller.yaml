# The changes that need no edit inside the kernel. kernel.yaml describes the keys.

fuse-operators:
  title: Fuse it with the operator before or after
  text: >-
    A tensor that passes between two kernels is written and read again. Use a fused operator that covers both steps, or
    let a graph compiler fuse them.
  check: The two kernels' total time falls.
  caller: true
  unless: streams_weights == 1
  numbers:
    - when: compute_floor == 0
      text: Each launch reads and writes {needed_bytes}.
  tips:
    matmul: Merge matmuls that share an input, such as Q, K and V, and pass the bias to the matmul itself.
    elementwise: Each byte is used once, so fusing is the large gain.

narrower-type:
  title: Use a narrower type
  text: >-
    Half the bits take half the bytes and vector instructions, and 8-bit types double the cube's rate. Test the
    precision, with boundary values too.
  check: The floor falls, and the time with it.
  caller: true
  unless: type_bits <= 8
  numbers:
    - text: Its data has {type_bits} bits now.

less-work:
  title: Ask for less work
  text: Leave out rows that are padding or masked, and keep a result that is used again instead of computing it twice.
  check: The shapes or the number of launches shrink.
  caller: true
  numbers:
    - when: masked == 0
      text: If the attention is causal, declare that by its `sparse_mode`, so that hidden blocks are skipped.
  tips:
    attention: Pass the real sequence lengths.

avoid-copy:
  title: Avoid the copy
  text: >-
    This kernel only moves data. Find the view, `contiguous()`, `cat` or in-place write that asks for it, and let the
    operator before it write the result where and how it is needed.
  check: The kernel is launched less often, or not at all.
  caller: true

pad-shapes:
  title: Choose shapes with aligned rows
  text: Make the last side of each tensor a multiple of 512 B, for example by padding a hidden size or a vocabulary.
  check: The time per element falls.
  caller: true
  unless: {any: [library == 0, row_aligned == 1, is_elementwise == 1]}
  numbers:
    - when: row_aligned == 0
      text: A row of {row_elements} elements is no multiple of 512 B. One of {padded_row_elements} is.

change-layout:
  title: Pass tensors in the layout that it reads best
  text: Make the inputs contiguous once, outside the loop, with the axis that the operator works along last.
  check: The time falls, and no Transpose or TransData runs before it.
  caller: true
  unless: {any: [library == 0, is_elementwise == 1, is_conversion == 1]}
  done:
    - when: weights_nz == 1
      text: The weight is in the NZ format already.
  tips:
    matmul: Try the weight transposed, and for inference convert it to the NZ format once.
    attention: If the layout is SBH or BSH, try BNSD.

larger-calls:
  title: Give each call more work
  text: Stack the inputs of several calls into one batch, so that the library has enough tiles for all cores.
  check: There are fewer launches, and their total time falls.
  caller: true
  unless: {any: [library == 0, [task_duration_us > 100, cores_used_pct > 80]]}

fuse-launches:
  title: Fuse or batch launches
  text: Merge this kernel into its neighbour, or give one launch several inputs.
  check: There are fewer launches, and their total time falls.
  caller: true
  numbers:
    - when: launches > 1
      text: It is launched {launches} times, for {task_duration_us} each.

capture-graph:
  title: Launch from a graph
  text: Record the sequence once, with ACL Graph or the framework's graph mode, and replay it without the host.
  check: The gaps between launches shrink.
  caller: true

fewer-host-syncs:
  title: Let the host run ahead
  text: Queue many launches before synchronising. Take `.item()`, copies to the host and allocation out of the loop.
  check: The gaps between launches and the idle share shrink.
  caller: true

find-slow-launch:
  title: Find what the slow launch waited for
  text: >-
    Look at that moment on the timeline, and on the other ranks if the kernel communicates. A late rank, a first
    launch that loads code, or another program on the device are the usual causes.
  check: The longest launch comes close to the median.
  caller: true
  numbers:
    - text: The longest is launch {longest_launch} of {launches}.

run-alone:
  title: Measure it with the cores to itself
  text: >-
    Its time includes the wait for another stream, so tuning it gains less than it seems. Run the two one after the
    other, or limit each to a share of the cores.
  check: The task comes close to the time on its cores.
  caller: true

restore-clock:
  title: Find out why the clock dropped
  text: >-
    Look at power and temperature with `npu-smi info`, and at other users of the card. Warm up before collecting.
    Compare only runs with equal clocks.
  check: The clock equals its rating.
  caller: true
