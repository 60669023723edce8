// RUN: stablehlo-trt-opt %s | stablehlo-trt-opt | filecheck %s
// RUN: stablehlo-trt-opt %s --mlir-print-op-generic | stablehlo-trt-opt | filecheck %s

// The example in each op's description. test/python/test_dialect.py checks that none is missing.

// CHECK-LABEL: func.func @constant(
// CHECK-NEXT:    %[[PRIMES:[^ ]+]] = trt.constant dense<[2, 3, 5]> : tensor<3xi32>
func.func @constant() {
  %primes = trt.constant dense<[2, 3, 5]> : tensor<3xi32>
  return
}

// CHECK-LABEL: func.func @fill(
// CHECK-SAME:    %[[N:[^ ]+]]: tensor<i64>
// CHECK-NEXT:    %[[POSITIONS:[^ ]+]] = trt.fill sizes [%[[N]]] : tensor<?xi32>
func.func @fill(%n: tensor<i64>) {
  %positions = trt.fill sizes [%n] : tensor<?xi32>
  return
}

// CHECK-LABEL: func.func @positions(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[ROWS:[^ ]+]] = trt.positions %[[X]] axis 1 along 0 : tensor<2x3xf32> -> tensor<3x1xi32>
func.func @positions(%x: tensor<2x3xf32>) {
  %rows = trt.positions %x axis 1 along 0 : tensor<2x3xf32> -> tensor<3x1xi32>
  return
}

// CHECK-LABEL: func.func @cast(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[HALF:[^ ]+]] = trt.cast %[[X]] : tensor<2x3xf32> -> tensor<2x3xf16>
func.func @cast(%x: tensor<2x3xf32>) {
  %half = trt.cast %x : tensor<2x3xf32> -> tensor<2x3xf16>
  return
}

// CHECK-LABEL: func.func @identity(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[COPY:[^ ]+]] = trt.identity %[[X]] : tensor<2x3xf32> -> tensor<2x3xf32>
func.func @identity(%x: tensor<2x3xf32>) {
  %copy = trt.identity %x : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @reinterpret(
// CHECK-SAME:    %[[SHORT:[^ ]+]]: tensor<3xi16>
// CHECK-NEXT:    %[[BYTES:[^ ]+]] = trt.reinterpret %[[SHORT]] : tensor<3xi16> -> tensor<3x2xi8>
func.func @reinterpret(%short: tensor<3xi16>) {
  %bytes = trt.reinterpret %short : tensor<3xi16> -> tensor<3x2xi8>
  return
}

// CHECK-LABEL: func.func @yield(
// CHECK-SAME:    %[[FLAG:[^ ]+]]: tensor<i1>, %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[SAME:[^ ]+]] = trt.if %[[FLAG]] -> tensor<2x3xf32> {
// CHECK-NEXT:      trt.yield %[[X]] : tensor<2x3xf32>
// CHECK-NEXT:    } else {
// CHECK-NEXT:      trt.yield %[[X]] : tensor<2x3xf32>
// CHECK-NEXT:    }
func.func @yield(%flag: tensor<i1>, %x: tensor<2x3xf32>) {
  %same = trt.if %flag -> tensor<2x3xf32> {
    trt.yield %x : tensor<2x3xf32>
  } else {
    trt.yield %x : tensor<2x3xf32>
  }
  return
}

// CHECK-LABEL: func.func @while(
// CHECK-SAME:    %[[STEP:[^ ]+]]: tensor<f32>, %[[LIMIT:[^ ]+]]: tensor<f32>
// CHECK-NEXT:    %[[GROWN:[^ ]+]] = trt.while (%[[STEP]]) : (tensor<f32>) -> tensor<f32> {
// CHECK-NEXT:    ^bb0(%[[SIZE:[^ ]+]]: tensor<f32>):
// CHECK-NEXT:      %[[SMALL:[^ ]+]] = trt.elementwise less %[[SIZE]], %[[LIMIT]] : tensor<f32>, tensor<f32> -> tensor<i1>
// CHECK-NEXT:      trt.yield %[[SMALL]] : tensor<i1>
// CHECK-NEXT:    } do {
// CHECK-NEXT:    ^bb0(%[[SIZE:[^ ]+]]: tensor<f32>):
// CHECK-NEXT:      %[[TWICE:[^ ]+]] = trt.elementwise sum %[[SIZE]], %[[SIZE]] : tensor<f32>, tensor<f32> -> tensor<f32>
// CHECK-NEXT:      trt.yield %[[TWICE]] : tensor<f32>
// CHECK-NEXT:    }
func.func @while(%step: tensor<f32>, %limit: tensor<f32>) {
  %grown = trt.while (%step) : (tensor<f32>) -> tensor<f32> {
  ^bb0(%size: tensor<f32>):
    %small = trt.elementwise less %size, %limit : tensor<f32>, tensor<f32> -> tensor<i1>
    trt.yield %small : tensor<i1>
  } do {
  ^bb0(%size: tensor<f32>):
    %twice = trt.elementwise sum %size, %size : tensor<f32>, tensor<f32> -> tensor<f32>
    trt.yield %twice : tensor<f32>
  }
  return
}

// CHECK-LABEL: func.func @for(
// CHECK-SAME:    %[[N:[^ ]+]]: tensor<i64>, %[[STEP:[^ ]+]]: tensor<f32>, %[[FLAT:[^ ]+]]: tensor<6xf32>
// CHECK-NEXT:    %{{.+}}:2 = trt.for %[[N]] carry (%[[STEP]]) over (%[[FLAT]]) : (tensor<i64>, tensor<f32>, tensor<6xf32>) -> (tensor<f32>, tensor<?xf32>) {
// CHECK-NEXT:    ^bb0(%[[PREVIOUS:[^ ]+]]: tensor<f32>, %[[ITEM:[^ ]+]]: tensor<f32>):
// CHECK-NEXT:      %[[SQUARE:[^ ]+]] = trt.elementwise prod %[[ITEM]], %[[ITEM]] : tensor<f32>, tensor<f32> -> tensor<f32>
// CHECK-NEXT:      trt.yield %[[ITEM]], %[[SQUARE]] : tensor<f32>, tensor<f32>
// CHECK-NEXT:    }
func.func @for(%n: tensor<i64>, %step: tensor<f32>, %flat: tensor<6xf32>) {
  %last, %squares = trt.for %n carry (%step) over (%flat) : (tensor<i64>, tensor<f32>, tensor<6xf32>) -> (tensor<f32>, tensor<?xf32>) {
  ^bb0(%previous: tensor<f32>, %item: tensor<f32>):
    %square = trt.elementwise prod %item, %item : tensor<f32>, tensor<f32> -> tensor<f32>
    trt.yield %item, %square : tensor<f32>, tensor<f32>
  }
  return
}

// CHECK-LABEL: func.func @if(
// CHECK-SAME:    %[[FLAG:[^ ]+]]: tensor<i1>, %[[STEP:[^ ]+]]: tensor<f32>, %[[LIMIT:[^ ]+]]: tensor<f32>
// CHECK-NEXT:    %[[EITHER:[^ ]+]] = trt.if %[[FLAG]] -> tensor<f32> {
// CHECK-NEXT:      trt.yield %[[STEP]] : tensor<f32>
// CHECK-NEXT:    } else {
// CHECK-NEXT:      trt.yield %[[LIMIT]] : tensor<f32>
// CHECK-NEXT:    }
func.func @if(%flag: tensor<i1>, %step: tensor<f32>, %limit: tensor<f32>) {
  %either = trt.if %flag -> tensor<f32> {
    trt.yield %step : tensor<f32>
  } else {
    trt.yield %limit : tensor<f32>
  }
  return
}

// CHECK-LABEL: func.func @convolution(
// CHECK-SAME:    %[[IMAGE:[^ ]+]]: tensor<1x2x5x6xf32>, %[[KERNEL:[^ ]+]]: tensor<2x2x3x3xf32>
// CHECK-NEXT:    %[[FEATURES:[^ ]+]] = trt.convolution %[[IMAGE]], %[[KERNEL]] stride [1, 1] pre [1, 0] post [1, 0] dilation [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x5x4xf32>
func.func @convolution(%image: tensor<1x2x5x6xf32>, %kernel: tensor<2x2x3x3xf32>) {
  %features = trt.convolution %image, %kernel stride [1, 1] pre [1, 0] post [1, 0] dilation [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x5x4xf32>
  return
}

// CHECK-LABEL: func.func @deconvolution(
// CHECK-SAME:    %[[IMAGE:[^ ]+]]: tensor<1x2x5x6xf32>, %[[KERNEL:[^ ]+]]: tensor<2x2x3x3xf32>
// CHECK-NEXT:    %[[ENLARGED:[^ ]+]] = trt.deconvolution %[[IMAGE]], %[[KERNEL]] stride [2, 2] pre [0, 0] post [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x10x12xf32>
func.func @deconvolution(%image: tensor<1x2x5x6xf32>, %kernel: tensor<2x2x3x3xf32>) {
  %enlarged = trt.deconvolution %image, %kernel stride [2, 2] pre [0, 0] post [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x10x12xf32>
  return
}

// CHECK-LABEL: func.func @pooling(
// CHECK-SAME:    %[[IMAGE:[^ ]+]]: tensor<1x2x5x6xf32>
// CHECK-NEXT:    %[[POOLED:[^ ]+]] = trt.pooling max %[[IMAGE]] window [2, 2] stride [2, 2] pre [0, 0] post [1, 0] : tensor<1x2x5x6xf32> -> tensor<1x2x3x3xf32>
func.func @pooling(%image: tensor<1x2x5x6xf32>) {
  %pooled = trt.pooling max %image window [2, 2] stride [2, 2] pre [0, 0] post [1, 0] : tensor<1x2x5x6xf32> -> tensor<1x2x3x3xf32>
  return
}

// CHECK-LABEL: func.func @matrix_multiply(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[GRAM:[^ ]+]] = trt.matrix_multiply %[[X]], %[[X]] transposed : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x2xf32>
func.func @matrix_multiply(%x: tensor<2x3xf32>) {
  %gram = trt.matrix_multiply %x, %x transposed : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x2xf32>
  return
}

// CHECK-LABEL: func.func @attention(
// CHECK-SAME:    %[[Q:[^ ]+]]: tensor<1x2x4x8xf16>
// CHECK-NEXT:    %[[ATTENDED:[^ ]+]] = trt.attention causal %[[Q]], %[[Q]], %[[Q]] : tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16> -> tensor<1x2x4x8xf16>
func.func @attention(%q: tensor<1x2x4x8xf16>) {
  %attended = trt.attention causal %q, %q, %q : tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16> -> tensor<1x2x4x8xf16>
  return
}

// CHECK-LABEL: func.func @unary(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[ROOT:[^ ]+]] = trt.unary sqrt %[[X]] : tensor<2x3xf32> -> tensor<2x3xf32>
func.func @unary(%x: tensor<2x3xf32>) {
  %root = trt.unary sqrt %x : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @elementwise(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>, %[[ROW:[^ ]+]]: tensor<1x3xf32>
// CHECK-NEXT:    %[[SHIFTED:[^ ]+]] = trt.elementwise sum %[[X]], %[[ROW]] : tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
func.func @elementwise(%x: tensor<2x3xf32>, %row: tensor<1x3xf32>) {
  %shifted = trt.elementwise sum %x, %row : tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @activation(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[LEAKY:[^ ]+]] = trt.activation leaky_relu %[[X]] alpha 2.500000e-01 : tensor<2x3xf32> -> tensor<2x3xf32>
func.func @activation(%x: tensor<2x3xf32>) {
  %leaky = trt.activation leaky_relu %x alpha 2.500000e-01 : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @select(
// CHECK-SAME:    %[[MASK:[^ ]+]]: tensor<2x3xi1>, %[[X:[^ ]+]]: tensor<2x3xf32>, %[[ROW:[^ ]+]]: tensor<1x3xf32>
// CHECK-NEXT:    %[[CHOSEN:[^ ]+]] = trt.select %[[MASK]], %[[X]], %[[ROW]] : tensor<2x3xi1>, tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
func.func @select(%mask: tensor<2x3xi1>, %x: tensor<2x3xf32>, %row: tensor<1x3xf32>) {
  %chosen = trt.select %mask, %x, %row : tensor<2x3xi1>, tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @gather(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>, %[[PRIMES:[^ ]+]]: tensor<3xi32>
// CHECK-NEXT:    %[[PICKED:[^ ]+]] = trt.gather %[[X]], %[[PRIMES]] axis 1 : tensor<2x3xf32>, tensor<3xi32> -> tensor<2x3xf32>
func.func @gather(%x: tensor<2x3xf32>, %primes: tensor<3xi32>) {
  %picked = trt.gather %x, %primes axis 1 : tensor<2x3xf32>, tensor<3xi32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @grid_sample(
// CHECK-SAME:    %[[IMAGES:[^ ]+]]: tensor<1x3x4x4xf32>, %[[POINTS:[^ ]+]]: tensor<1x2x5x2xf32>
// CHECK-NEXT:    %[[SAMPLED:[^ ]+]] = trt.grid_sample %[[IMAGES]], %[[POINTS]] {border} : tensor<1x3x4x4xf32>, tensor<1x2x5x2xf32> -> tensor<1x3x2x5xf32>
func.func @grid_sample(%images: tensor<1x3x4x4xf32>, %points: tensor<1x2x5x2xf32>) {
  %sampled = trt.grid_sample %images, %points {border} : tensor<1x3x4x4xf32>, tensor<1x2x5x2xf32> -> tensor<1x3x2x5xf32>
  return
}

// CHECK-LABEL: func.func @scatter(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>, %[[INDEX:[^ ]+]]: tensor<1x1xi32>, %[[ROW:[^ ]+]]: tensor<1x3xf32>
// CHECK-NEXT:    %[[WRITTEN:[^ ]+]] = trt.scatter %[[X]], %[[INDEX]], %[[ROW]] : tensor<2x3xf32>, tensor<1x1xi32>, tensor<1x3xf32> -> tensor<2x3xf32>
func.func @scatter(%x: tensor<2x3xf32>, %index: tensor<1x1xi32>, %row: tensor<1x3xf32>) {
  %written = trt.scatter %x, %index, %row : tensor<2x3xf32>, tensor<1x1xi32>, tensor<1x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @cache_update(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>, %[[ROW:[^ ]+]]: tensor<1x3xf32>, %[[AT:[^ ]+]]: tensor<1xi32>
// CHECK-NEXT:    %[[UPDATED:[^ ]+]] = trt.cache_update %[[X]], %[[ROW]], %[[AT]] axis 0 : tensor<2x3xf32>, tensor<1x3xf32>, tensor<1xi32> -> tensor<2x3xf32>
func.func @cache_update(%x: tensor<2x3xf32>, %row: tensor<1x3xf32>, %at: tensor<1xi32>) {
  %updated = trt.cache_update %x, %row, %at axis 0 : tensor<2x3xf32>, tensor<1x3xf32>, tensor<1xi32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @quantize(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>, %[[STEP:[^ ]+]]: tensor<f32>
// CHECK-NEXT:    %[[CODES:[^ ]+]] = trt.quantize %[[X]], %[[STEP]] : tensor<2x3xf32>, tensor<f32> -> tensor<2x3xi8>
func.func @quantize(%x: tensor<2x3xf32>, %step: tensor<f32>) {
  %codes = trt.quantize %x, %step : tensor<2x3xf32>, tensor<f32> -> tensor<2x3xi8>
  return
}

// CHECK-LABEL: func.func @dequantize(
// CHECK-SAME:    %[[CODES:[^ ]+]]: tensor<2x3xi8>, %[[STEP:[^ ]+]]: tensor<f32>
// CHECK-NEXT:    %[[RESTORED:[^ ]+]] = trt.dequantize %[[CODES]], %[[STEP]] : tensor<2x3xi8>, tensor<f32> -> tensor<2x3xf32>
func.func @dequantize(%codes: tensor<2x3xi8>, %step: tensor<f32>) {
  %restored = trt.dequantize %codes, %step : tensor<2x3xi8>, tensor<f32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @reduce(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[TOTALS:[^ ]+]] = trt.reduce sum %[[X]] axes [1] : tensor<2x3xf32> -> tensor<2x1xf32>
func.func @reduce(%x: tensor<2x3xf32>) {
  %totals = trt.reduce sum %x axes [1] : tensor<2x3xf32> -> tensor<2x1xf32>
  return
}

// CHECK-LABEL: func.func @cumulative(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[RUNNING:[^ ]+]] = trt.cumulative %[[X]] axis 1 reverse : tensor<2x3xf32> -> tensor<2x3xf32>
func.func @cumulative(%x: tensor<2x3xf32>) {
  %running = trt.cumulative %x axis 1 reverse : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @top_k(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[VALUES:[^ ]+]], %[[INDICES:[^ ]+]] = trt.top_k %[[X]] k 2 : tensor<2x3xf32> -> tensor<2x2xf32>, tensor<2x2xi32>
func.func @top_k(%x: tensor<2x3xf32>) {
  %values, %indices = trt.top_k %x k 2 : tensor<2x3xf32> -> tensor<2x2xf32>, tensor<2x2xi32>
  return
}

// CHECK-LABEL: func.func @softmax(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[SHARES:[^ ]+]] = trt.softmax %[[X]] axis 1 : tensor<2x3xf32> -> tensor<2x3xf32>
func.func @softmax(%x: tensor<2x3xf32>) {
  %shares = trt.softmax %x axis 1 : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @normalization(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>, %[[ROW:[^ ]+]]: tensor<1x3xf32>
// CHECK-NEXT:    %[[NORMAL:[^ ]+]] = trt.normalization %[[X]], %[[ROW]], %[[ROW]] axis 1 epsilon 1.250000e-01 : tensor<2x3xf32>, tensor<1x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
func.func @normalization(%x: tensor<2x3xf32>, %row: tensor<1x3xf32>) {
  %normal = trt.normalization %x, %row, %row axis 1 epsilon 1.250000e-01 : tensor<2x3xf32>, tensor<1x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @rms_normalization(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[SCALED:[^ ]+]] = trt.rms_normalization %[[X]] axes [1] epsilon 1.250000e-01 : tensor<2x3xf32> -> tensor<2x3xf32>
func.func @rms_normalization(%x: tensor<2x3xf32>) {
  %scaled = trt.rms_normalization %x axes [1] epsilon 1.250000e-01 : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @dim(
// CHECK-SAME:    %[[BATCH:[^ ]+]]: tensor<?x3xf32>
// CHECK-NEXT:    %[[ROWS:[^ ]+]] = trt.dim %[[BATCH]] axis 0 : tensor<?x3xf32>
func.func @dim(%batch: tensor<?x3xf32>) {
  %rows = trt.dim %batch axis 0 : tensor<?x3xf32>
  return
}

// CHECK-LABEL: func.func @reshape(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[FLAT:[^ ]+]] = trt.reshape %[[X]] : tensor<2x3xf32> -> tensor<6xf32>
func.func @reshape(%x: tensor<2x3xf32>) {
  %flat = trt.reshape %x : tensor<2x3xf32> -> tensor<6xf32>
  return
}

// CHECK-LABEL: func.func @transpose(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[TURNED:[^ ]+]] = trt.transpose %[[X]] permutation [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
func.func @transpose(%x: tensor<2x3xf32>) {
  %turned = trt.transpose %x permutation [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
  return
}

// CHECK-LABEL: func.func @broadcast(
// CHECK-SAME:    %[[ROW:[^ ]+]]: tensor<1x3xf32>
// CHECK-NEXT:    %[[REPEATED:[^ ]+]] = trt.broadcast %[[ROW]] : tensor<1x3xf32> -> tensor<2x3xf32>
func.func @broadcast(%row: tensor<1x3xf32>) {
  %repeated = trt.broadcast %row : tensor<1x3xf32> -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: func.func @shuffle(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[COLUMNS:[^ ]+]] = trt.shuffle %[[X]] first [1, 0] : tensor<2x3xf32> -> tensor<6xf32>
func.func @shuffle(%x: tensor<2x3xf32>) {
  %columns = trt.shuffle %x first [1, 0] : tensor<2x3xf32> -> tensor<6xf32>
  return
}

// CHECK-LABEL: func.func @slice(
// CHECK-SAME:    %[[FLAT:[^ ]+]]: tensor<6xf32>
// CHECK-NEXT:    %[[ODD:[^ ]+]] = trt.slice %[[FLAT]] start [1] stride [2] : tensor<6xf32> -> tensor<3xf32>
func.func @slice(%flat: tensor<6xf32>) {
  %odd = trt.slice %flat start [1] stride [2] : tensor<6xf32> -> tensor<3xf32>
  return
}

// CHECK-LABEL: func.func @concatenation(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>, %[[ROW:[^ ]+]]: tensor<1x3xf32>
// CHECK-NEXT:    %[[JOINED:[^ ]+]] = trt.concatenation %[[X]], %[[ROW]] axis 0 : tensor<2x3xf32>, tensor<1x3xf32> -> tensor<3x3xf32>
func.func @concatenation(%x: tensor<2x3xf32>, %row: tensor<1x3xf32>) {
  %joined = trt.concatenation %x, %row axis 0 : tensor<2x3xf32>, tensor<1x3xf32> -> tensor<3x3xf32>
  return
}

// CHECK-LABEL: func.func @resize(
// CHECK-SAME:    %[[X:[^ ]+]]: tensor<2x3xf32>
// CHECK-NEXT:    %[[DOUBLED:[^ ]+]] = trt.resize %[[X]] : tensor<2x3xf32> -> tensor<4x6xf32>
func.func @resize(%x: tensor<2x3xf32>) {
  %doubled = trt.resize %x : tensor<2x3xf32> -> tensor<4x6xf32>
  return
}
