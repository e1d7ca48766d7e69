# For each cause, the levers that can remove it, with a rough chance that each is the edit that helps.
# The chances are judgement. helped.yaml corrects them by what was measured, and clues.yaml by the capture.
# Levers for a library's caller have small chances, so they lead only where no edit inside the kernel is open.

# Outside the cores
launch: {fuse-launches: 0.2, fewer-blocks: 0.2, lighter-start: 0.15, block-per-core: 0.2, capture-graph: 0.02}
shared-cores: {run-alone: 0.9}
slow-cores: {even-split: 0.4, block-per-core: 0.3, profile-kernel: 0.2, larger-calls: 0.02}

# Between cores
unused-cores: {more-blocks: 0.8, split-reduction: 0.08, split-vector-cores: 0.4, larger-calls: 0.03}
uneven-cores: {even-split: 0.7, block-per-core: 0.4, more-blocks: 0.15, block-order: 0.05, pad-shapes: 0.03, larger-calls: 0.02}
block-starts: {block-per-core: 0.5, larger-tiles: 0.5, change-layout: 0.02, fuse-operators: 0.02}

# The busiest pipe is idle
sides-wait:
  {overlap-sides: 0.6, larger-tiles: 0.15, preload: 0.15, fewer-cube-messages: 0.1, split-vector-cores: 0.1, fewer-syncs: 0.1,
   change-layout: 0.02, larger-calls: 0.02}
pipes-wait: {double-buffer: 0.5, larger-tiles: 0.25, fewer-syncs: 0.2, larger-calls: 0.02, fuse-operators: 0.02}
scalar:
  {larger-tiles: 0.3, no-element-access: 0.2, avoid-scalar-lowering: 0.2, hoist-scalar: 0.2, fewer-syncs: 0.1, fewer-blocks: 0.05,
   lighter-start: 0.05, smaller-code: 0.03, use-cube: 0.1, narrower-type: 0.02, change-layout: 0.02, larger-calls: 0.02}
cube-scalar:
  {larger-tiles: 0.35, hoist-scalar: 0.3, fewer-cube-messages: 0.3, smaller-code: 0.03, change-layout: 0.02, larger-calls: 0.02}

# The busiest pipe works longer than it must
loads:
  {larger-copies: 0.45, fewer-bytes: 0.2, double-buffer: 0.2, align-copies: 0.08, stagger-addresses: 0.05, l2-bypass: 0.06,
   l2-hints: 0.03, bank-conflicts: 0.03, fuse-operators: 0.03, change-layout: 0.02, pad-shapes: 0.02, narrower-type: 0.02}
cube-loads:
  {larger-tiles: 0.45, fewer-bytes: 0.25, double-buffer: 0.15, block-order: 0.12, align-copies: 0.08, stagger-addresses: 0.06,
   l2-hints: 0.05, change-layout: 0.03, pad-shapes: 0.02, fuse-operators: 0.02, narrower-type: 0.02}
stores:
  {larger-copies: 0.6, align-copies: 0.12, double-buffer: 0.12, stay-on-chip: 0.1, fuse-operators: 0.03, narrower-type: 0.02,
   change-layout: 0.02, pad-shapes: 0.02}
vector:
  {fewer-vector-ops: 0.6, larger-tiles: 0.15, registers: 0.15, stage-in-ub: 0.1, simt-threads: 0.05, bank-conflicts: 0.07,
   fewer-casts: 0.07, use-cube: 0.15, split-vector-cores: 0.1, narrower-type: 0.03, change-layout: 0.02, fuse-operators: 0.02}
cube: {cube-shapes: 0.3, larger-tiles: 0.3, double-buffer: 0.15, less-work: 0.1, unit-flag: 0.08, narrower-type: 0.05, pad-shapes: 0.02}
l1-to-l0: {l0-reuse: 0.4, larger-tiles: 0.3, double-buffer: 0.15, change-layout: 0.02, narrower-type: 0.02}
fixpipe:
  {accumulate-in-l0c: 0.25, larger-tiles: 0.25, align-copies: 0.2, unit-flag: 0.15, change-layout: 0.03, pad-shapes: 0.02,
   fuse-operators: 0.02}

# The capture lacks the pipes that would tell
unexplained:
  {larger-copies: 0.35, fewer-vector-ops: 0.2, double-buffer: 0.2, no-element-access: 0.08, avoid-scalar-lowering: 0.08,
   registers: 0.08, stage-in-ub: 0.05, use-cube: 0.1, fewer-blocks: 0.05, align-copies: 0.04, l2-bypass: 0.04, fuse-operators: 0.03,
   change-layout: 0.02, narrower-type: 0.02}
cube-unexplained:
  {larger-tiles: 0.4, double-buffer: 0.2, fewer-bytes: 0.15, block-order: 0.1, fewer-cube-messages: 0.08, align-copies: 0.05,
   change-layout: 0.03, fuse-operators: 0.02, narrower-type: 0.02}
