"""Every pass by name. A pass's module is imported only when it is asked for."""

from xdsl.passes import ModulePass

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.plugins import Registry

OWN_PASSES = {
    "assign-engines": "npu_mlir.passes.schedule.assign_engines:AssignEngines",
    "calibrate": "npu_mlir.passes.quantize.calibrate:Calibrate",
    "canonicalize": "npu_mlir.passes.simplify.canonicalize:Canonicalize",
    "check-precision": "npu_mlir.passes.quantize.check_precision:CheckPrecision",
    "check-schedule": "npu_mlir.passes.schedule.check_schedule:CheckSchedule",
    "compile": "npu_mlir.passes.pipeline.pipelines:Compile",
    "compress-weights": "npu_mlir.passes.lower.compress_weights:CompressWeights",
    "cse": "npu_mlir.passes.simplify.from_xdsl:Cse",
    "dce": "npu_mlir.passes.simplify.from_xdsl:Dce",
    "equalize": "npu_mlir.passes.quantize.equalize:Equalize",
    "expand-for-tflite": "npu_mlir.passes.export.expand_for_tflite:ExpandForTflite",
    "fold-batch-norm": "npu_mlir.passes.simplify.fold_batch_norm:FoldBatchNorm",
    "fold-normalization": "npu_mlir.passes.camera.fold_normalization:FoldNormalization",
    "fuse-activations": "npu_mlir.passes.lower.fuse_activations:FuseActivations",
    "fuse-first-layer": "npu_mlir.passes.camera.fuse_first_layer:FuseFirstLayer",
    "fuse-in-cache": "npu_mlir.passes.memory.fuse_in_cache:FuseInCache",
    "fuse-quant": "npu_mlir.passes.lower.fuse_quant:FuseQuant",
    "fuse-residuals": "npu_mlir.passes.lower.fuse_residuals:FuseResiduals",
    "in-place": "npu_mlir.passes.memory.in_place:InPlace",
    "insert-aipp": "npu_mlir.passes.camera.insert_aipp:InsertAipp",
    "insert-quant": "npu_mlir.passes.quantize.insert_quant:InsertQuant",
    "lower": "npu_mlir.passes.pipeline.pipelines:Lower",
    "lower-to-npu": "npu_mlir.passes.lower.lower_to_npu:LowerToNpu",
    "make-views": "npu_mlir.passes.memory.make_views:MakeViews",
    "order-ops": "npu_mlir.passes.memory.order_ops:OrderOps",
    "pack-sparse": "npu_mlir.passes.sparsity.pack_sparse:PackSparse",
    "permute-channels": "npu_mlir.passes.sparsity.permute_channels:PermuteChannels",
    "plan-memory": "npu_mlir.passes.memory.plan_memory:PlanMemory",
    "prepare-softmax": "npu_mlir.passes.quantize.prepare_softmax:PrepareSoftmax",
    "prune-2of4": "npu_mlir.passes.sparsity.prune_2of4:Prune2of4",
    "quantize": "npu_mlir.passes.quantize.recipe:Quantize",
    "record-inputs": "npu_mlir.passes.quantize.apply_record:RecordInputs",
    "record-weights": "npu_mlir.passes.quantize.apply_record:RecordWeights",
    "recognize": "npu_mlir.passes.simplify.recognize:Recognize",
    "roll-rows": "npu_mlir.passes.memory.roll_rows:RollRows",
    "round-by-floats": "npu_mlir.passes.lower.round_by_floats:RoundByFloats",
    "round-weights": "npu_mlir.passes.quantize.round_weights:RoundWeights",
    "schedule": "npu_mlir.passes.schedule.schedule:Schedule",
    "set-io-type": "npu_mlir.passes.lower.set_io_type:SetIoType",
    "set-io-layout": "npu_mlir.passes.simplify.set_io_layout:SetIoLayout",
    "strip-names": "npu_mlir.passes.simplify.strip_names:StripNames",
    "simplify": "npu_mlir.passes.pipeline.pipelines:Simplify",
    "sink-transposes": "npu_mlir.passes.simplify.sink_transposes:SinkTransposes",
    "split-inputs": "npu_mlir.passes.quantize.split_inputs:SplitInputs",
    "strip-quant": "npu_mlir.passes.quantize.strip_quant:StripQuant",
    "to-fp16": "npu_mlir.passes.lower.to_fp16:ToFp16",
    "use-float-type": "npu_mlir.passes.lower.use_float_type:UseFloatType",
}
PASSES = Registry(OWN_PASSES, lambda plugin: {kind.name: kind for kind in plugin.passes})


def find_pass(name: str) -> type[ModulePass]:
    if name not in PASSES:
        raise CompileError(f"there is no pass '{name}'; {suggest(name, PASSES)}")
    kind: type[ModulePass] = PASSES[name]
    return kind
