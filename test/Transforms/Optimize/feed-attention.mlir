// RUN: stablehlo-trt-opt %s --trt-feed-attention --canonicalize | filecheck %s

// CHECK-LABEL: func.func @only_the_query_keeps_its_bias(
// CHECK:         trt.matrix_multiply %arg0, {{.+}} -> tensor<2x5x16xf16>
// CHECK:         %[[Q:.+]] = trt.elementwise sum {{.+}} -> tensor<2x2x5x8xf16>
// CHECK:         %[[KEYS:.+]] = trt.matrix_multiply %arg0,
// CHECK-NEXT:    %[[KEY_HEADS:.+]] = trt.reshape %[[KEYS]]
// CHECK-NEXT:    %[[K:.+]] = trt.transpose %[[KEY_HEADS]]
// CHECK:         %[[VALUES:.+]] = trt.matrix_multiply %arg0,
// CHECK-NEXT:    %[[VALUE_HEADS:.+]] = trt.reshape %[[VALUES]]
// CHECK-NEXT:    %[[V:.+]] = trt.transpose %[[VALUE_HEADS]]
// CHECK-NEXT:    trt.attention %[[Q]], %[[K]], %[[V]]
// CHECK:         %[[OUT:.+]] = trt.matrix_multiply {{.+}} -> tensor<2x5x16xf16>
// CHECK:         %[[Y:.+]] = trt.elementwise sum %[[OUT]],
// CHECK-NEXT:    return %[[Y]]
func.func @only_the_query_keeps_its_bias(%x: tensor<2x5x16xf16>) -> tensor<2x5x16xf16> attributes {trt.forms = {projections = "direct"}} {
  %w = trt.constant dense_resource<weights> : tensor<1x16x48xf16>
  %b = trt.constant dense_resource<bias> : tensor<1x1x48xf16>
  %out = trt.constant dense_resource<out> : tensor<1x16x16xf16>
  %p = trt.matrix_multiply %x, %w : tensor<2x5x16xf16>, tensor<1x16x48xf16> -> tensor<2x5x48xf16>
  %sum = trt.elementwise sum %p, %b : tensor<2x5x48xf16>, tensor<1x1x48xf16> -> tensor<2x5x48xf16>
  %all = trt.reshape %sum : tensor<2x5x48xf16> -> tensor<2x5x6x8xf16>
  %q0 = trt.slice %all start [0, 0, 0, 0] stride [1, 1, 1, 1] : tensor<2x5x6x8xf16> -> tensor<2x5x2x8xf16>
  %q = trt.transpose %q0 permutation [0, 2, 1, 3] : tensor<2x5x2x8xf16> -> tensor<2x2x5x8xf16>
  %k0 = trt.slice %all start [0, 0, 2, 0] stride [1, 1, 1, 1] : tensor<2x5x6x8xf16> -> tensor<2x5x2x8xf16>
  %k = trt.transpose %k0 permutation [0, 2, 1, 3] : tensor<2x5x2x8xf16> -> tensor<2x2x5x8xf16>
  %v0 = trt.slice %all start [0, 0, 4, 0] stride [1, 1, 1, 1] : tensor<2x5x6x8xf16> -> tensor<2x5x2x8xf16>
  %v = trt.transpose %v0 permutation [0, 2, 1, 3] : tensor<2x5x2x8xf16> -> tensor<2x2x5x8xf16>
  %a = trt.attention %q, %k, %v precision wide : tensor<2x2x5x8xf16>, tensor<2x2x5x8xf16>, tensor<2x2x5x8xf16> -> tensor<2x2x5x8xf16>
  %turned = trt.transpose %a permutation [0, 2, 1, 3] : tensor<2x2x5x8xf16> -> tensor<2x5x2x8xf16>
  %joined = trt.reshape %turned : tensor<2x5x2x8xf16> -> tensor<2x5x16xf16>
  %y = trt.matrix_multiply %joined, %out : tensor<2x5x16xf16>, tensor<1x16x16xf16> -> tensor<2x5x16xf16>
  return %y : tensor<2x5x16xf16>
}

// CHECK-LABEL: func.func @keys_that_are_kept(
// CHECK:         trt.matrix_multiply %arg0, {{.+}} -> tensor<2x5x48xf16>
// CHECK-NOT:     trt.matrix_multiply
// CHECK:         trt.attention
func.func @keys_that_are_kept(%x: tensor<2x5x16xf16>) -> (tensor<2x5x16xf16>, tensor<2x2x5x8xf16>) attributes {trt.forms = {projections = "direct"}} {
  %w = trt.constant dense_resource<weights> : tensor<1x16x48xf16>
  %b = trt.constant dense_resource<bias> : tensor<1x1x48xf16>
  %out = trt.constant dense_resource<out> : tensor<1x16x16xf16>
  %p = trt.matrix_multiply %x, %w : tensor<2x5x16xf16>, tensor<1x16x48xf16> -> tensor<2x5x48xf16>
  %sum = trt.elementwise sum %p, %b : tensor<2x5x48xf16>, tensor<1x1x48xf16> -> tensor<2x5x48xf16>
  %all = trt.reshape %sum : tensor<2x5x48xf16> -> tensor<2x5x6x8xf16>
  %q0 = trt.slice %all start [0, 0, 0, 0] stride [1, 1, 1, 1] : tensor<2x5x6x8xf16> -> tensor<2x5x2x8xf16>
  %q = trt.transpose %q0 permutation [0, 2, 1, 3] : tensor<2x5x2x8xf16> -> tensor<2x2x5x8xf16>
  %k0 = trt.slice %all start [0, 0, 2, 0] stride [1, 1, 1, 1] : tensor<2x5x6x8xf16> -> tensor<2x5x2x8xf16>
  %k = trt.transpose %k0 permutation [0, 2, 1, 3] : tensor<2x5x2x8xf16> -> tensor<2x2x5x8xf16>
  %v0 = trt.slice %all start [0, 0, 4, 0] stride [1, 1, 1, 1] : tensor<2x5x6x8xf16> -> tensor<2x5x2x8xf16>
  %v = trt.transpose %v0 permutation [0, 2, 1, 3] : tensor<2x5x2x8xf16> -> tensor<2x2x5x8xf16>
  %a = trt.attention %q, %k, %v precision wide : tensor<2x2x5x8xf16>, tensor<2x2x5x8xf16>, tensor<2x2x5x8xf16> -> tensor<2x2x5x8xf16>
  %turned = trt.transpose %a permutation [0, 2, 1, 3] : tensor<2x2x5x8xf16> -> tensor<2x5x2x8xf16>
  %joined = trt.reshape %turned : tensor<2x5x2x8xf16> -> tensor<2x5x16xf16>
  %y = trt.matrix_multiply %joined, %out : tensor<2x5x16xf16>, tensor<1x16x16xf16> -> tensor<2x5x16xf16>
  return %y, %k : tensor<2x5x16xf16>, tensor<2x2x5x8xf16>
}

// CHECK-LABEL: func.func @default_form(
// CHECK:         trt.matrix_multiply %arg0, {{.+}} -> tensor<2x5x48xf16>
// CHECK-NOT:     trt.matrix_multiply
// CHECK:         trt.attention
func.func @default_form(%x: tensor<2x5x16xf16>) -> tensor<2x5x16xf16> {
  %w = trt.constant dense_resource<weights> : tensor<1x16x48xf16>
  %b = trt.constant dense_resource<bias> : tensor<1x1x48xf16>
  %out = trt.constant dense_resource<out> : tensor<1x16x16xf16>
  %p = trt.matrix_multiply %x, %w : tensor<2x5x16xf16>, tensor<1x16x48xf16> -> tensor<2x5x48xf16>
  %sum = trt.elementwise sum %p, %b : tensor<2x5x48xf16>, tensor<1x1x48xf16> -> tensor<2x5x48xf16>
  %all = trt.reshape %sum : tensor<2x5x48xf16> -> tensor<2x5x6x8xf16>
  %q0 = trt.slice %all start [0, 0, 0, 0] stride [1, 1, 1, 1] : tensor<2x5x6x8xf16> -> tensor<2x5x2x8xf16>
  %q = trt.transpose %q0 permutation [0, 2, 1, 3] : tensor<2x5x2x8xf16> -> tensor<2x2x5x8xf16>
  %k0 = trt.slice %all start [0, 0, 2, 0] stride [1, 1, 1, 1] : tensor<2x5x6x8xf16> -> tensor<2x5x2x8xf16>
  %k = trt.transpose %k0 permutation [0, 2, 1, 3] : tensor<2x5x2x8xf16> -> tensor<2x2x5x8xf16>
  %v0 = trt.slice %all start [0, 0, 4, 0] stride [1, 1, 1, 1] : tensor<2x5x6x8xf16> -> tensor<2x5x2x8xf16>
  %v = trt.transpose %v0 permutation [0, 2, 1, 3] : tensor<2x5x2x8xf16> -> tensor<2x2x5x8xf16>
  %a = trt.attention %q, %k, %v precision wide : tensor<2x2x5x8xf16>, tensor<2x2x5x8xf16>, tensor<2x2x5x8xf16> -> tensor<2x2x5x8xf16>
  %turned = trt.transpose %a permutation [0, 2, 1, 3] : tensor<2x2x5x8xf16> -> tensor<2x5x2x8xf16>
  %joined = trt.reshape %turned : tensor<2x5x2x8xf16> -> tensor<2x5x16xf16>
  %y = trt.matrix_multiply %joined, %out : tensor<2x5x16xf16>, tensor<1x16x16xf16> -> tensor<2x5x16xf16>
  return %y : tensor<2x5x16xf16>
}

// CHECK-LABEL: func.func @many_queries(
// CHECK-COUNT-3:  trt.matrix_multiply %arg0, {{.+}} {trt.apart}
func.func @many_queries(%x: tensor<2x1024x16xf16>) -> tensor<2x1024x16xf16> {
  %w = trt.constant dense_resource<weights> : tensor<1x16x48xf16>
  %b = trt.constant dense_resource<bias> : tensor<1x1x48xf16>
  %out = trt.constant dense_resource<out> : tensor<1x16x16xf16>
  %p = trt.matrix_multiply %x, %w : tensor<2x1024x16xf16>, tensor<1x16x48xf16> -> tensor<2x1024x48xf16>
  %sum = trt.elementwise sum %p, %b : tensor<2x1024x48xf16>, tensor<1x1x48xf16> -> tensor<2x1024x48xf16>
  %all = trt.reshape %sum : tensor<2x1024x48xf16> -> tensor<2x1024x6x8xf16>
  %q0 = trt.slice %all start [0, 0, 0, 0] stride [1, 1, 1, 1] : tensor<2x1024x6x8xf16> -> tensor<2x1024x2x8xf16>
  %q = trt.transpose %q0 permutation [0, 2, 1, 3] : tensor<2x1024x2x8xf16> -> tensor<2x2x1024x8xf16>
  %k0 = trt.slice %all start [0, 0, 2, 0] stride [1, 1, 1, 1] : tensor<2x1024x6x8xf16> -> tensor<2x1024x2x8xf16>
  %k = trt.transpose %k0 permutation [0, 2, 1, 3] : tensor<2x1024x2x8xf16> -> tensor<2x2x1024x8xf16>
  %v0 = trt.slice %all start [0, 0, 4, 0] stride [1, 1, 1, 1] : tensor<2x1024x6x8xf16> -> tensor<2x1024x2x8xf16>
  %v = trt.transpose %v0 permutation [0, 2, 1, 3] : tensor<2x1024x2x8xf16> -> tensor<2x2x1024x8xf16>
  %a = trt.attention %q, %k, %v precision wide : tensor<2x2x1024x8xf16>, tensor<2x2x1024x8xf16>, tensor<2x2x1024x8xf16> -> tensor<2x2x1024x8xf16>
  %turned = trt.transpose %a permutation [0, 2, 1, 3] : tensor<2x2x1024x8xf16> -> tensor<2x1024x2x8xf16>
  %joined = trt.reshape %turned : tensor<2x1024x2x8xf16> -> tensor<2x1024x16xf16>
  %y = trt.matrix_multiply %joined, %out : tensor<2x1024x16xf16>, tensor<1x16x16xf16> -> tensor<2x1024x16xf16>
  return %y : tensor<2x1024x16xf16>
}

// CHECK-LABEL: func.func @fewer_queries(
// CHECK-NOT:     trt.apart
func.func @fewer_queries(%x: tensor<2x1023x16xf16>) -> tensor<2x1023x16xf16> {
  %w = trt.constant dense_resource<weights> : tensor<1x16x48xf16>
  %b = trt.constant dense_resource<bias> : tensor<1x1x48xf16>
  %out = trt.constant dense_resource<out> : tensor<1x16x16xf16>
  %p = trt.matrix_multiply %x, %w : tensor<2x1023x16xf16>, tensor<1x16x48xf16> -> tensor<2x1023x48xf16>
  %sum = trt.elementwise sum %p, %b : tensor<2x1023x48xf16>, tensor<1x1x48xf16> -> tensor<2x1023x48xf16>
  %all = trt.reshape %sum : tensor<2x1023x48xf16> -> tensor<2x1023x6x8xf16>
  %q0 = trt.slice %all start [0, 0, 0, 0] stride [1, 1, 1, 1] : tensor<2x1023x6x8xf16> -> tensor<2x1023x2x8xf16>
  %q = trt.transpose %q0 permutation [0, 2, 1, 3] : tensor<2x1023x2x8xf16> -> tensor<2x2x1023x8xf16>
  %k0 = trt.slice %all start [0, 0, 2, 0] stride [1, 1, 1, 1] : tensor<2x1023x6x8xf16> -> tensor<2x1023x2x8xf16>
  %k = trt.transpose %k0 permutation [0, 2, 1, 3] : tensor<2x1023x2x8xf16> -> tensor<2x2x1023x8xf16>
  %v0 = trt.slice %all start [0, 0, 4, 0] stride [1, 1, 1, 1] : tensor<2x1023x6x8xf16> -> tensor<2x1023x2x8xf16>
  %v = trt.transpose %v0 permutation [0, 2, 1, 3] : tensor<2x1023x2x8xf16> -> tensor<2x2x1023x8xf16>
  %a = trt.attention %q, %k, %v precision wide : tensor<2x2x1023x8xf16>, tensor<2x2x1023x8xf16>, tensor<2x2x1023x8xf16> -> tensor<2x2x1023x8xf16>
  %turned = trt.transpose %a permutation [0, 2, 1, 3] : tensor<2x2x1023x8xf16> -> tensor<2x1023x2x8xf16>
  %joined = trt.reshape %turned : tensor<2x1023x2x8xf16> -> tensor<2x1023x16xf16>
  %y = trt.matrix_multiply %joined, %out : tensor<2x1023x16xf16>, tensor<1x16x16xf16> -> tensor<2x1023x16xf16>
  return %y : tensor<2x1023x16xf16>
}

// CHECK-LABEL: func.func @many_queries_merged(
// CHECK-NOT:     trt.apart
func.func @many_queries_merged(%x: tensor<2x1024x16xf16>) -> tensor<2x1024x16xf16> attributes {trt.forms = {projections = "merged"}} {
  %w = trt.constant dense_resource<weights> : tensor<1x16x48xf16>
  %b = trt.constant dense_resource<bias> : tensor<1x1x48xf16>
  %out = trt.constant dense_resource<out> : tensor<1x16x16xf16>
  %p = trt.matrix_multiply %x, %w : tensor<2x1024x16xf16>, tensor<1x16x48xf16> -> tensor<2x1024x48xf16>
  %sum = trt.elementwise sum %p, %b : tensor<2x1024x48xf16>, tensor<1x1x48xf16> -> tensor<2x1024x48xf16>
  %all = trt.reshape %sum : tensor<2x1024x48xf16> -> tensor<2x1024x6x8xf16>
  %q0 = trt.slice %all start [0, 0, 0, 0] stride [1, 1, 1, 1] : tensor<2x1024x6x8xf16> -> tensor<2x1024x2x8xf16>
  %q = trt.transpose %q0 permutation [0, 2, 1, 3] : tensor<2x1024x2x8xf16> -> tensor<2x2x1024x8xf16>
  %k0 = trt.slice %all start [0, 0, 2, 0] stride [1, 1, 1, 1] : tensor<2x1024x6x8xf16> -> tensor<2x1024x2x8xf16>
  %k = trt.transpose %k0 permutation [0, 2, 1, 3] : tensor<2x1024x2x8xf16> -> tensor<2x2x1024x8xf16>
  %v0 = trt.slice %all start [0, 0, 4, 0] stride [1, 1, 1, 1] : tensor<2x1024x6x8xf16> -> tensor<2x1024x2x8xf16>
  %v = trt.transpose %v0 permutation [0, 2, 1, 3] : tensor<2x1024x2x8xf16> -> tensor<2x2x1024x8xf16>
  %a = trt.attention %q, %k, %v precision wide : tensor<2x2x1024x8xf16>, tensor<2x2x1024x8xf16>, tensor<2x2x1024x8xf16> -> tensor<2x2x1024x8xf16>
  %turned = trt.transpose %a permutation [0, 2, 1, 3] : tensor<2x2x1024x8xf16> -> tensor<2x1024x2x8xf16>
  %joined = trt.reshape %turned : tensor<2x1024x2x8xf16> -> tensor<2x1024x16xf16>
  %y = trt.matrix_multiply %joined, %out : tensor<2x1024x16xf16>, tensor<1x16x16xf16> -> tensor<2x1024x16xf16>
  return %y : tensor<2x1024x16xf16>
}
