# Written by `make score`. For each cause: the measured tuning steps in which it was large.
# For each lever: [steps in which it was what helped, their weight, the weight of those in which it was open].
block-starts:
  steps: 2
  levers:
    block-per-core: [0, 0.00, 0.39]
    fuse-operators: [0, 0.00, 0.39]
    larger-tiles: [1, 0.22, 0.53]
cube:
  steps: 1
  levers:
    double-buffer: [0, 0.00, 0.11]
    larger-tiles: [1, 0.17, 0.17]
    less-work: [0, 0.00, 0.17]
    unit-flag: [0, 0.00, 0.17]
cube-loads:
  steps: 15
  levers:
    align-copies: [1, 0.45, 6.24]
    block-order: [0, 0.00, 5.04]
    double-buffer: [0, 0.00, 3.77]
    fewer-bytes: [4, 1.32, 4.17]
    fuse-operators: [0, 0.00, 3.96]
    l2-hints: [0, 0.00, 2.95]
    larger-tiles: [10, 2.45, 4.26]
    narrower-type: [0, 0.00, 3.79]
    stagger-addresses: [2, 0.62, 5.34]
cube-scalar:
  steps: 2
  levers:
    fewer-cube-messages: [2, 0.89, 1.11]
    hoist-scalar: [0, 0.00, 0.89]
    larger-tiles: [0, 0.00, 0.89]
    smaller-code: [0, 0.00, 0.89]
loads:
  steps: 12
  levers:
    align-copies: [1, 0.17, 2.77]
    bank-conflicts: [2, 0.34, 5.00]
    double-buffer: [1, 0.58, 3.12]
    fewer-bytes: [1, 0.58, 4.78]
    fuse-operators: [0, 0.00, 4.49]
    l2-bypass: [1, 0.17, 2.22]
    l2-hints: [1, 0.17, 1.76]
    larger-copies: [5, 1.66, 6.93]
    narrower-type: [0, 0.00, 4.49]
    stagger-addresses: [1, 0.17, 5.66]
pipes-wait:
  steps: 20
  levers:
    double-buffer: [3, 2.58, 8.64]
    fewer-syncs: [1, 0.58, 8.36]
    fuse-operators: [0, 0.00, 8.95]
    larger-tiles: [10, 4.26, 14.24]
scalar:
  steps: 13
  levers:
    avoid-scalar-lowering: [3, 0.67, 2.34]
    fewer-blocks: [1, 1.00, 9.87]
    fewer-syncs: [1, 0.58, 6.60]
    hoist-scalar: [0, 0.00, 6.60]
    larger-tiles: [3, 1.80, 12.95]
    lighter-start: [0, 0.00, 7.18]
    narrower-type: [0, 0.00, 7.71]
    no-element-access: [2, 1.17, 5.40]
    smaller-code: [0, 0.00, 6.60]
sides-wait:
  steps: 7
  levers:
    fewer-cube-messages: [0, 0.00, 2.17]
    fewer-syncs: [0, 0.00, 3.04]
    larger-tiles: [1, 0.22, 3.06]
    overlap-sides: [4, 1.62, 3.06]
    preload: [1, 1.00, 3.03]
    split-vector-cores: [1, 0.22, 1.84]
slow-cores:
  steps: 1
  levers:
    even-split: [0, 0.00, 0.17]
    profile-kernel: [0, 0.00, 0.17]
stores:
  steps: 1
  levers:
    double-buffer: [0, 0.00, 0.20]
    fuse-operators: [0, 0.00, 0.22]
    larger-copies: [1, 0.22, 0.39]
    narrower-type: [0, 0.00, 0.22]
    stay-on-chip: [0, 0.00, 0.22]
uneven-cores:
  steps: 1
  levers:
    block-order: [0, 0.00, 0.58]
    even-split: [0, 0.00, 0.58]
    more-blocks: [0, 0.00, 0.58]
unexplained:
  steps: 6
  levers:
    align-copies: [0, 0.00, 1.51]
    double-buffer: [0, 0.00, 1.62]
    fewer-blocks: [1, 1.00, 8.03]
    fewer-vector-ops: [0, 0.00, 1.62]
    fuse-operators: [0, 0.00, 1.85]
    l2-bypass: [1, 0.17, 1.28]
    larger-copies: [1, 0.17, 0.92]
    narrower-type: [0, 0.00, 1.85]
    no-element-access: [1, 0.17, 4.73]
    registers: [0, 0.00, 1.85]
    stage-in-ub: [0, 0.00, 1.85]
unused-cores:
  steps: 12
  levers:
    more-blocks: [7, 1.52, 4.79]
    split-reduction: [2, 0.67, 8.22]
    split-vector-cores: [0, 0.00, 0.17]
vector:
  steps: 17
  levers:
    bank-conflicts: [2, 0.34, 6.65]
    fewer-casts: [0, 0.00, 3.22]
    fewer-vector-ops: [6, 2.01, 4.02]
    fuse-operators: [0, 0.00, 4.62]
    larger-tiles: [4, 0.79, 4.99]
    narrower-type: [0, 0.00, 6.59]
    registers: [0, 0.00, 1.25]
    simt-threads: [1, 0.17, 2.40]
    split-vector-cores: [1, 0.22, 2.38]
    stage-in-ub: [2, 0.34, 3.07]
