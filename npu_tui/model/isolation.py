"""An MC² kernel fuses a matmul with communication. These are its times fused, and with each half alone."""

from msgspec import Struct


class IsolatedRun(Struct, frozen=True):
    kernel: str
    ranks_us: dict[int, float]
    """By rank: its mean launch, after the warm-up."""
    mte2_pct: float | None = None
    """Of the rank where it is highest."""

    @property
    def us(self) -> float:
        """A run takes as long as its slowest rank."""
        return max(self.ranks_us.values())


class Isolation(Struct, frozen=True, kw_only=True):
    fused: IsolatedRun
    compute: IsolatedRun
    comm: IsolatedRun

    @property
    def r_value(self) -> float:
        return self.compute.us / self.comm.us

    @property
    def hidden(self) -> float:
        """The share of the shorter half that runs beside the longer."""
        saved_us = self.compute.us + self.comm.us - self.fused.us
        return min(max(saved_us / min(self.compute.us, self.comm.us), 0), 1)

    @property
    def rank_imbalance(self) -> float:
        return self.fused.us * len(self.fused.ranks_us) / sum(self.fused.ranks_us.values())

    @property
    def most_speedup(self) -> float:
        """With all of the shorter half hidden."""
        return max(self.fused.us / max(self.compute.us, self.comm.us), 1)

    @property
    def facts(self) -> dict[str, float | None]:
        """By the names that the rules use."""
        return {
            "t_compute_us": self.compute.us,
            "t_comm_us": self.comm.us,
            "mask_ratio": self.hidden,
            "rank_imbalance": self.rank_imbalance,
            "mte2_ratio_pure": self.compute.mte2_pct,
            "mte2_ratio_full": self.fused.mte2_pct,
        }
