# The changes that rules for whole runs advise. levers/kernel.yaml describes the keys.
overlap-communication:
  title: Communicate beside compute
  text: Start collectives asynchronously on their own stream, in pieces, or use a fused operator such as `MatmulAllReduce`.
  check: The share of exposed communication falls.
  caller: true

slow-rank:
  title: Look for a slow rank
  text: >-
    A collective's time includes waiting for the last rank. Profile every rank: the one that spends least time in
    collectives is the late one. Even out its work.
  check: The ranks' times come closer.
  caller: true

less-communication:
  title: Send less
  text: Use a narrower type on the wire, merge small messages, and keep the busiest group within one node.
  check: The time of communication alone falls.
  caller: true

split-communication:
  title: Find out whether it waits or sends
  text: >-
    Profile again with `profiler_level=ProfilerLevel.Level1`, on every rank, and open the folder that holds them all.
    Each collective is then split into waiting and transfer.
  check: The report gives the waiting and the transfer.
  caller: true

even-ranks:
  title: Even out the ranks' work
  text: >-
    Open the slow rank and compare its operator types with another rank's. If its shapes are larger, spread long
    samples or busy experts over all ranks. If the same shapes take longer, check that card's clock and temperature.
  check: The ranks' compute times come closer.
  caller: true

late-rank:
  title: Find what delays the late rank
  text: >-
    Open that rank and look at why its device idles. Usual causes are data loading, logging or checkpoints on one rank,
    and a process that shares its CPU cores. If only the first collective is long, the profilers just started apart.
  check: The other ranks wait less.
  caller: true

even-stages:
  title: Even out the pipeline's stages
  text: >-
    Move layers from the slowest stage to the others. The last stage also computes the output layer and the loss, so it
    often needs fewer layers.
  check: The stages' compute times come closer, and sends and receives get shorter.
  caller: true

more-micro-batches:
  title: Use more micro-batches
  text: >-
    A pipeline of P stages and M micro-batches waits for about (P - 1) / (M + P - 1) of each step, even with equal stages.
    Raise M, or interleave the stages.
  check: The share of waiting falls.
  caller: true

trace-host:
  title: Find out why the device idles
  text: >-
    Profile again with `ProfilerActivity.CPU` and `ProfilerLevel.Level1`, and open the folder with its `trace_view.json`
    or database. Each gap then gets a cause.
  check: The gaps have causes.
  caller: true

fewer-stream-waits:
  title: Find what the queued tasks wait for
  text: >-
    Look at the longest gaps on the timeline. A queued task waits for an event of another stream, for a copy, or for the
    device to start it. Remove needless waits between streams, and make copies asynchronous.
  check: The gaps before queued tasks shrink.
  caller: true

leave-ai-cpu:
  title: Move them to the AI cores
  text: >-
    An operator falls back to the AI CPU when the AI cores lack it for a data type, often a 64-bit or unsigned one.
    Use int32 or float32, or write the step with other operators.
  check: The operator's kernel runs on the AI cores.
  caller: true

keep-one-type:
  title: Keep tensors in one data type
  text: >-
    Find the operators that launch the casts. Create tensors in the type that their user needs, cast weights once, and
    remove casts that undo each other.
  check: There are fewer Cast launches.
  caller: true

keep-one-layout:
  title: Keep tensors in one layout
  text: >-
    TransData converts to and from the chip's own formats. Convert weights once with `torch_npu.npu_format_cast`, or
    set `torch.npu.config.allow_internal_format = False`. Avoid `contiguous()` after a transpose.
  check: There are fewer TransData and Transpose launches.
  caller: true

fuse-run:
  title: Fuse small kernels into one
  text: >-
    Look for a fused operator in `torch_npu`, such as `npu_rms_norm`, `npu_swiglu` or a fused optimizer. Else compile
    that part of the model, or write one kernel for it.
  check: There are fewer launches.
  caller: true

replace-chain:
  title: Rewrite this part of the model
  text: Check the result against the old code.
  check: The chain's tasks are gone, and the step is shorter.
  caller: true
  numbers:
    - text: "{chain_advice}"

no-jit-compile:
  title: Stop compiling operators at run time
  text: >-
    Call `torch_npu.npu.set_compile_mode(jit_compile=False)` before the model runs, so that prebuilt kernels are used.
    If the call stays, also set `torch.npu.config.allow_internal_format = False`.
  check: The call is gone from the idle time.
  caller: true

reuse-memory:
  title: Keep device memory between steps
  text: >-
    Do not call `empty_cache()` in the loop. If shapes vary, set `PYTORCH_NPU_ALLOC_CONF=expandable_segments:True`.
  check: The call is gone from the idle time.
  caller: true

# For someone who serves. The settings are from vllm-ascend's manual of August 2026.

quantise-weights:
  title: Quantise the weights
  text: >-
    Half the bits are half the bytes to read: serve a W8A8 model, or W4A8 if the weights have 8 bits already. Test the
    accuracy. More tensor parallelism also leaves each card fewer weights. Fusing removes none.
  check: The matmuls' time falls with their bytes.
  caller: true

larger-batch:
  title: Give each step more tokens
  text: >-
    The weights are read once for all tokens of a step. A larger batch (`--max-num-seqs`), or speculative decoding,
    gives more tokens in about the same time.
  check: The tokens per second rise. The step does not get shorter.
  caller: true

nz-weights:
  title: Store the weights in the NZ format
  text: Try `weight_nz_mode` in vllm-ascend, or convert them once with `torch_npu.npu_format_cast`.
  check: The matmuls come closer to their floor.
  caller: true
  unless: weights_nz == 1

other-row-count:
  title: Try another number of tokens
  text: Pad the rows, or choose another chunk size (`--max-num-batched-tokens` in vllm-ascend).
  check: The time for each row falls.
  caller: true

prepare-ahead:
  title: Prepare the next step while this one runs
  text: >-
    In vllm-ascend, start the server with `--async-scheduling`, and set `enable_cpu_binding`. In your own loop, keep
    `.item()` and copies to the host out of the time between two steps.
  check: The step's head gets shorter.
  caller: true

decode-graph:
  title: Replay the layers from a graph
  text: >-
    In vllm-ascend, set `cudagraph_mode` to `FULL_DECODE_ONLY`. Elsewhere, use ACL Graph or torchair. If it must stay
    eager, set `TASK_QUEUE_ENABLE=2`.
  check: The gaps within a layer shrink.
  caller: true

balance-experts:
  title: Balance the experts over the ranks
  text: >-
    In vllm-ascend, `eplb_config` moves busy experts, and `enable_balance_scheduling` evens out the ranks' tokens.
    Open all ranks together to see which one is late.
  check: Dispatch and combine come close to their shortest launch.
  caller: true

late-step:
  title: Find the rank that starts its step late
  text: >-
    Open all ranks together, and look at the head of the late one. In vllm-ascend, `enable_balance_scheduling` evens out
    the ranks' requests, and `--async-scheduling` shortens the head.
  check: The first dispatch comes close to the others.
  caller: true

fuse-exchange:
  title: Fuse dispatch, experts and combine
  text: In vllm-ascend, try `enable_fused_mc2`, where your version has it for your chip and model.
  check: The layer gets shorter.
  caller: true

collectives-on-cores:
  title: Run small collectives on the vector cores
  text: If the AI CPU runs them now, set `HCCL_OP_EXPANSION_MODE=AIV`.
  check: Each collective gets shorter.
  caller: true
