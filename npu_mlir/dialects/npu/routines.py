"""The routines, with their kernels."""

from abc import abstractmethod

from npu_mlir.dialects import routines
from npu_mlir.dialects.npu.kernel_call import KernelCall
from npu_mlir.ir.types import shape_of
from npu_mlir.numerics.functions import BINARY
from npu_mlir.numerics.spectra import cosine_transform, roots_of_unity


class Routine(routines.Routine):
    """Its kernel sees all but the last two axes of each tensor as one."""

    @abstractmethod
    def kernel_call(self) -> KernelCall: ...


class TopK(routines.TopK, Routine):
    name = "npu.top_k"

    def kernel_call(self) -> KernelCall:
        return KernelCall.of("top_k", least=int(self.least))


class Scatter(routines.Scatter, Routine):
    name = "npu.scatter"

    def kernel_call(self) -> KernelCall:
        return KernelCall.of("scatter")


class ScatterReduce(routines.ScatterReduce, Routine):
    name = "npu.scatter_reduce"

    def kernel_call(self) -> KernelCall:
        kernel = "scatter_real" if self.type.is_float else "scatter_i64"
        return KernelCall.of(kernel, function=list(BINARY).index(self.function))


class NonMaxSuppression(routines.NonMaxSuppression, Routine):
    name = "npu.non_max_suppression"

    def kernel_call(self) -> KernelCall:
        return KernelCall.of("suppress", sigma=self.sigma, cuts=int(self.cuts))


class RoiAlign(routines.RoiAlign, Routine):
    name = "npu.roi_align"

    def kernel_call(self) -> KernelCall:
        return KernelCall.of(
            "roi_align",
            image_height=shape_of(self.input)[1],
            bin_rows=self.size[0],
            samples=self.samples,
            half_pixel=int(self.half_pixel),
            largest=int(self.function == "max"),
            scale=self.scale,
        )


class Rfft(routines.Rfft, Routine):
    name = "npu.rfft"

    def kernel_call(self) -> KernelCall:
        return KernelCall.of(
            "rfft",
            [self.window, roots_of_unity(self.length)],
            frame=self.window.size,
            step=self.step,
            length=self.length,
            form=("complex", "magnitude", "power").index(self.form),
        )


class Mfcc(routines.Mfcc, Routine):
    name = "npu.mfcc"

    def kernel_call(self) -> KernelCall:
        first, lower, shares = self.mel_bands
        tables = [lower, shares, cosine_transform(self.coefficients, self.bands)]
        return KernelCall.of("mfcc", tables, first=first, bins=len(lower), bands=self.bands)


class FixedFft(routines.FixedFft, Routine):
    name = "npu.fixed_fft"

    def kernel_call(self) -> KernelCall:
        tables, points = self.transform.tables(), self.transform.points
        return KernelCall.of("fixed_fft", tables, points=points, inverse=int(self.inverse))


class Hadamard(routines.Hadamard, Routine):
    name = "npu.hadamard"

    def kernel_call(self) -> KernelCall:
        return KernelCall.of("hadamard", [self.factors], block=self.block)
