from tests.collect.stand_ins import stand_ins

__all__ = ["stand_ins"]
