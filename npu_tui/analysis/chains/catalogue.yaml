# The calls, their limits and their chips are as Ascend/op-plugin 517f2e7d documents them. None was run.
# An earlier chain takes its tasks first, so one that contains another stands before it.
chains:
  - id: attention
    title: Attention in separate kernels
    moves: 0
    spellings:
      - - {op: BatchMatMul, output: full}
        - {op: Mul|Muls|RealDiv|Div|Add|MaskedFill|Select, output: full, times: [0, 3]}
        - {op: Softmax|ScaledMaskedSoftmax, output: full}
        - {op: DropOutDoMask|Dropout, output: full, times: [0, 1]}
        - {op: BatchMatMul, input: full}
    calls:
      - name: torch_npu.npu_fusion_attention
        only_in: training
        chips: [a2, a5]
        limits: It does not work in graph mode, and the head size is at most 768.
      - name: torch_npu.npu_fused_infer_attention_score
        only_in: inference
        chips: [a2, a3]
        limits: Keys and values must have the same shape.

  - id: masked_softmax
    title: A masked softmax in separate kernels
    spellings:
      - - {op: Mul|Muls|RealDiv|Div, output: full, times: [0, 1]}
        - {op: MaskedFill, output: full}
        - {op: Softmax, output: full}
      - - {op: Mul|Muls|RealDiv|Div, output: full}
        - {op: Add, output: full}
        - {op: Softmax, output: full}
    calls:
      - name: torch_npu.npu_scaled_masked_softmax
        chips: [910a, 310p, a2, a3, a5]
        last_side: [32, 4096]
        limits: The mask must be boolean. The last two sides are multiples of 32, up to 4096.

  - id: vocabulary_loss
    title: Cross-entropy over the vocabulary in separate kernels
    before: [Cast]
    spellings:
      - - {op: ArgMaxWithValue|ReduceMax, input: full, output: row}
        - {op: Sub, output: full}
        - {op: any, output: smaller, times: [0, 24]}
        - {op: Exp, output: full}
        - {op: ReduceSum, output: smaller}
        - {op: Log, output: smaller}
        - {op: Sub, output: smaller}
        - {op: RealDiv|Div, output: full, times: [0, 1]}
    calls:
      - name: torch_npu.npu_fused_linear_online_max_sum
        chips: [a2, a3]
        limits: >-
          Then call npu_fused_cross_entropy_loss_with_max_sum. They take 16-bit inputs and include the
          head's matmul. You must call their backward yourself.

  - id: cross_entropy
    title: Cross-entropy in separate kernels
    moves: 1
    spellings:
      - - {op: LogSoftmax, output: full}
        - {op: NLLLoss, input: full}
    calls:
      - name: torch_npu.npu_cross_entropy_loss
        chips: [a2, a3, a5]
        limits: It takes at most 200,000 rows. To train with `mean`, keep its other options at their defaults.

  - id: layer_norm
    title: Hand-written LayerNorm
    before: [Cast]
    spellings:
      - - {op: ReduceMean, input: full, output: row}
        - {op: Sub, output: full}
        - {op: Pows|Pow|Square|Mul, output: full}
        - {op: ReduceMean, output: row}
        - {op: Sub, output: full, times: [0, 1]}
        - {op: Add|Adds, output: row}
        - {op: Rsqrt|Sqrt, output: row}
        - {op: Sub, output: full, times: [0, 1]}
        - {op: Mul|RealDiv|Div, output: full}
        - {op: Mul, output: full, times: [0, 1]}
        - {op: Add, output: full, times: [0, 1]}
    calls:
      - name: torch.nn.functional.layer_norm

  - id: rms_norm
    title: Hand-written RMSNorm
    before: [Cast]
    spellings:
      - - {op: Pows|Pow|Square|Mul, output: full}
        - {op: ReduceMean|ReduceSum, input: full, output: row}
        - {op: Mul|Muls|RealDiv|Div, output: row, times: [0, 1]}
        - {op: Add|Adds, output: row}
        - {op: Rsqrt|Sqrt|Pows|Pow, output: row}
        - {op: Reciprocal, output: row, times: [0, 1]}
        - {op: Mul|RealDiv|Div, output: full}
        # Some models add 1 to the weight.
        - {op: Add|Adds, times: [0, 1]}
        - {op: Mul, output: full}
      - - {op: Pows|Pow|Square|Mul, output: full}
        - {op: ReduceMean|ReduceSum, input: full, output: row}
        - {op: Add|Adds|Mul|Muls|RealDiv|Div, output: row, times: [1, 2]}
        - {op: Sqrt, output: row}
        - {op: RealDiv|Div, output: row}
        - {op: Mul, output: full, times: [2, 2]}
    calls:
      - name: torch_npu.npu_rms_norm
        chips: [910a, 310p, a2, a3]
        limits: Its input has 2 to 8 axes.

  - id: rms_norm_backward
    title: The backward pass of a hand-written RMSNorm
    needs_shapes: true
    moves: 3
    spellings:
      - - {op: Mul, output: full, times: [1, 2]}
        - {op: ReduceSum, output: smaller, times: [0, 1]}
        - {op: Mul, output: full, times: [0, 3]}
        - {op: ReduceSum, input: full, output: row}
        - {op: Pows|Pow, output: row}
        - {op: Mul|Muls|RealDiv|Div|Pows|Pow, times: [1, 7]}
        - {op: Add, output: full}
    calls:
      - name: torch_npu.npu_rms_norm
        only_in: training
        chips: [910a, 310p, a2, a3]
        limits: Call it in the forward pass, and autograd uses its backward.

  - id: add_rms_norm
    title: A residual Add before RMSNorm
    moves: 4
    spellings:
      - - {op: Add, output: full, both: true}
        - {op: RmsNorm, input: full}
    calls:
      - name: torch_npu.npu_add_rms_norm
        only_in: inference
        chips: [310p, a2, a3, a5]
        limits: It has no backward.

  - id: add_layer_norm
    title: A residual Add before LayerNorm
    moves: 3
    spellings:
      - - {op: Add, output: full, both: true}
        - {op: LayerNorm, input: full}
    calls:
      - name: torch_npu.npu_add_layer_norm
        chips: [a2, a3]
        limits: It has a backward. It is not documented, so check that your version has it.

  - id: rope
    title: Hand-written RoPE
    before: [Transpose, Slice, StridedSlice, AsStrided, Split]
    spellings:
      - - {op: Mul, output: full}
        - {op: Neg, output: half}
        - {op: Concat|Pack, output: full}
        - {op: Mul, output: full}
        - {op: Add, output: full}
      - - {op: Neg, output: half}
        - {op: Concat|Pack, output: full}
        - {op: Mul, output: full, times: [2, 2]}
        - {op: Add, output: full}
      # A graph may take each step for the queries and then for the keys.
      - - {op: Mul, output: full}
        - {op: Mul}
        - {op: Neg, output: half}
        - {op: Neg}
        - {op: Concat|Pack, output: full}
        - {op: Concat|Pack}
        - {op: Mul, output: full}
        - {op: Mul}
        - {op: Add, output: full}
        - {op: Add}
      # Each half is rotated alone, and then they are joined.
      - - {op: Mul, output: half, times: [2, 2]}
        - {op: Sub, output: half}
        - {op: Mul, output: half, times: [2, 2]}
        - {op: Add, output: half}
        - {op: Concat|Pack, output: full}
    calls:
      - name: torch_npu.npu_rotary_mul
        chips: [a2, a3]
        last_side: [2, 895]
        limits: The head size is even and below 896. The batch and the heads are each below 1000.
      - name: torch_npu.npu_rotary_mul
        chips: [910a, 310p]
        last_side: [128, 128]
        limits: On this chip the head size must be 128.

  - id: rope_tables
    title: RoPE's tables are built again and again
    after: [Cast]
    moves: 0
    least_count: 4
    advice: Compute the cosines and sines once, and keep them.
    spellings:
      - - {op: Cos, output: full}
        - {op: Mul|Muls, output: full}
        - {op: Sin, output: full}
        - {op: Mul|Muls, output: full}
      - - {op: Cos, output: full}
        - {op: Sin, output: full}

  - id: gelu
    title: Hand-written GELU
    spellings:
      - - {op: Mul|Muls, output: full, times: [0, 1]}
        - {op: Pows|Pow, output: full}
        - {op: Mul|Muls, output: full}
        - {op: Add, output: full}
        - {op: Mul|Muls, output: full}
        - {op: Tanh, output: full}
        - {op: Add|Adds, output: full}
        - {op: Mul|Muls, output: full, times: [1, 2]}
    calls:
      - name: torch_npu.npu_gelu
        chips: [910a, 310p, a2]
        limits: Pass approximate="tanh". npu_fast_gelu is another formula.

  - id: swiglu
    title: Hand-written SwiGLU
    before: &halves [Slice, StridedSlice, AsStrided, Split]
    moves: 3
    spellings:
      - - {op: Swish|Silu, output: full}
        - &up {op: MatMul|QuantBatchMatmul, output: full, times: [0, 1], apart: true}
        - {op: Mul, output: full, both: true}
      - - {op: Sigmoid, output: full}
        - {op: Mul, output: full, both: true}
        - *up
        - {op: Mul, output: full, both: true}
    calls:
      - name: torch_npu.npu_swiglu
        chips: [a2]
        limits: It takes one contiguous tensor with the gate first, so make both halves in one matmul.

  - id: geglu
    title: Hand-written GeGLU
    before: *halves
    moves: 3
    spellings:
      - - {op: Gelu, output: full}
        - *up
        - {op: Mul, output: full, both: true}
    calls:
      - name: torch_npu.npu_geglu
        chips: [a2, a3]
        limits: >-
          It takes one tensor. By default it uses tanh and activates the right half.
          Its chips are not documented.

  - id: adam
    title: Adam, one parameter at a time
    moves: 7
    least_count: 2
    spellings:
      - - {op: Mul|Muls, output: full, times: [0, 2]}
        - {op: Lerp|Axpy, output: full}
        - {op: Mul|Muls, output: full}
        - {op: Addcmul, output: full}
        - {op: Sqrt, output: full}
        - {op: RealDiv|Div|Mul|Muls, output: full}
        - {op: Add|Adds, output: full}
        - {op: Addcdiv, output: full}
    calls:
      - name: torch_npu.optim.NpuFusedAdamW
        chips: [910a, a2, a3]
        limits: For plain Adam, use NpuFusedAdam. Never allocate the parameters anew afterwards.

  - id: sgd
    title: SGD, one parameter at a time
    moves: 5
    least_count: 2
    spellings:
      - - {op: Axpy, output: full}
        - {op: Mul|Muls, output: full}
        - {op: Add, output: full}
        - {op: Axpy, output: full}
    calls:
      - name: torch_npu.optim.NpuFusedSGD
        chips: [910a, a2, a3]
        limits: Never allocate the parameters anew afterwards.

  - id: gradient_norms
    title: Gradient norms, one parameter at a time
    moves: 1
    least_count: 4
    spellings:
      - - {op: LpNorm|LpNormReduce, input: full, output: scalar}
        - {op: LpNormUpdate, output: scalar, times: [0, 1]}
        - {op: Pows|Pow|Square, output: scalar}
        - {op: Add, output: scalar}
    calls:
      - name: clip_grad_norm_fused_
        only_in: training
        chips: [910a, a2, a3]
        limits: It is a method of the fused optimisers in torch_npu.optim, so you need one of those.

  - id: moe_permute
    title: Tokens sorted by expert in separate kernels
    needs_shapes: true
    moves: 1
    spellings:
      - - {op: Sort}
        - {op: FloorDiv, times: [0, 1]}
        - {op: Gather|Index, output: full, input: smaller}
    calls:
      - name: torch_npu.npu_moe_token_permute
        chips: [a2, a3]
        dtypes: [bf16]
        limits: It takes bf16 without padding, and a top-k of at most 512.

  - id: moe_unpermute
    title: Experts' results gathered in separate kernels
    needs_shapes: true
    moves: 1
    spellings:
      - - {op: Gather|Index, input: full, output: full}
        - {op: Mul, output: full}
        - {op: ReduceSum, output: smaller}
    calls:
      - name: torch_npu.npu_moe_token_unpermute
        chips: [a2, a3]
        dtypes: [bf16]
        limits: It takes bf16 without padding.

  - id: expert_matmuls
    title: One matmul for each expert
    needs_shapes: true
    moves: 0
    spellings:
      - - {op: MatMul, times: [4, 128], experts: true}
    calls:
      - name: torch_npu.npu_grouped_matmul
        only_in: inference
        chips: [310p, a2, a3]
        limits: Its lists hold at most 128 tensors, and the inner side is below 65,536.

  - id: dynamic_quant
    title: Hand-written quantisation of each token
    moves: 1.5
    spellings:
      - - {op: Abs, output: full}
        - {op: ReduceMax|ArgMaxWithValue, input: full, output: row}
        - {op: RealDiv|Div|Mul|Muls|Maximum|ClipByValue|Reciprocal|Cast, times: [0, 5]}
        - {op: RealDiv|Div|Mul, output: full}
        - {op: Round, output: full}
        - {op: ClipByValue|Cast, output: full, times: [0, 2]}
        - {op: Cast, output: full, dtype: int8}
    calls:
      - name: torch_npu.npu_dynamic_quant
        only_in: inference
        chips: [a2, a3]
        dtypes: [fp16, bf16]
        limits: Its input has 16 bits.
