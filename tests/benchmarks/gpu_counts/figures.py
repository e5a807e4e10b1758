"""What has been counted in one call, as values."""

from dataclasses import dataclass

MULTIPROCESSORS = 80


@dataclass(frozen=True)
class KernelCounts:
    """The sums over its launches. `workgroups` are those of the smallest.

    Attention is a product too, and so is the kernel that adds up a split product. Only the others
    have a `multiply_add_share`. `spills` are None without ptxas. `seconds` are estimated, and
    `filling_seconds` are those in launches with a workgroup for each of the MULTIPROCESSORS.
    """

    name: str
    is_product: bool
    launches: int
    workgroups: int
    loaded_bytes: float
    multiplications: float
    multiply_add_share: float | None
    spills: int | None
    seconds: float
    filling_seconds: float
    depends_on_data: bool


@dataclass(frozen=True)
class CallCounts:
    """`transfers` are the driver's copies and fills. Each counts as a launch."""

    kernels: tuple[KernelCounts, ...]
    transfers: int

    @property
    def launches(self):
        return sum(each.launches for each in self.kernels) + self.transfers

    @property
    def product_bytes(self):
        return sum(each.loaded_bytes for each in self.kernels if each.is_product)

    @property
    def spills(self):
        spills = [each.spills for each in self.kernels]
        return None if None in spills else sum(spills)

    @property
    def multiply_add_share(self):
        """Each product weighs as much as it multiplies."""
        loops = self._with_inner_loops()
        weighted = sum(each.multiply_add_share * each.multiplications for each in loops)
        return weighted / sum(each.multiplications for each in loops) if loops else None

    @property
    def worst_multiply_add_share(self):
        return min((each.multiply_add_share for each in self._with_inner_loops()), default=None)

    @property
    def filling_share(self):
        seconds = sum(each.seconds for each in self.kernels)
        return sum(each.filling_seconds for each in self.kernels) / seconds if seconds else None

    def _with_inner_loops(self):
        return [each for each in self.kernels if each.multiply_add_share is not None]
