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
