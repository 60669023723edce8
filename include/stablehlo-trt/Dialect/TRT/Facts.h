// What can be known about a value from the ops that compute it.

#pragma once

#include "stablehlo-trt/Dialect/TRT/Axes.h"
#include "stablehlo-trt/Dialect/TRT/TRT.h"

namespace mlir::trt {

/// The scalar that fills `value`, if it is a constant, perhaps broadcast.
TypedAttr splatOf(Value value);
std::optional<double> numberOf(Value value);
std::optional<int64_t> integerOf(Value value);

/// Bounds, both included, on every element of an integer tensor.
struct Interval {
  int64_t low, high;
};
Interval intervalOf(Value value);

/// Where a dynamic size comes from: a `tensor<i64>` that holds it, or else a tensor's dimension.
struct SizeOrigin {
  Value value;
  std::optional<int64_t> axis;
};
SizeOrigin traceSize(Value tensor, int64_t axis);

/// Whether `a - b` is the same number for all input shapes, and which.
std::optional<int64_t> sizeDifference(Value a, Value b);

/// Whether the two branches provably give results of the same sizes.
bool branchesAgreeInSize(IfOp op);

/// Whether a program comes from JAX, whose symbolic sizes never broadcast, and agree between branches.
inline bool hasSymbolicShapes(Operation *module) { return module->hasAttr("jax.uses_shape_polymorphism"); }

/// Whether TensorRT can compute `value` from shapes, before it runs the network.
bool isKnownFromShapes(Value value);

/// Whether `value` depends on nothing but constants.
bool isConstantExpression(Value value);

/// For a reshape that only adds and drops dimensions of 1: the input axis behind each result axis,
/// or -1 for a dimension of 1.
std::optional<Axes> keptAxes(ReshapeOp op);

} // namespace mlir::trt
