// Reads and prints the declared attributes in StableHLO's own syntax.

#include "mlir/IR/DialectImplementation.h"
#include "stablehlo-trt/Dialect/StableHLO/StableHLO.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::stablehlo {

static FailureOr<SmallVector<int64_t>> parseDims(AsmParser &parser) {
  SmallVector<int64_t> dims;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                     [&] { return parser.parseInteger(dims.emplace_back()); }))
    return failure();
  return dims;
}

} // namespace mlir::stablehlo

#include "stablehlo-trt/Dialect/StableHLO/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "stablehlo-trt/Dialect/StableHLO/Attributes.cpp.inc"

namespace mlir::stablehlo {
namespace {

/// Reads `[b, 0, 1, f]`, where `letters` is "bf", as the positions of b, f, 0 and 1.
ParseResult parseLayout(AsmParser &parser, StringRef letters, SmallVector<int64_t> &positions) {
  SmallVector<size_t> roles;
  auto parseRole = [&]() -> ParseResult {
    StringRef letter;
    if (succeeded(parser.parseOptionalKeyword(&letter))) {
      roles.push_back(letters.find(letter));
      return success();
    }
    ParseResult parsed = parser.parseInteger(roles.emplace_back());
    roles.back() += 2;
    return parsed;
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseRole))
    return failure();
  for (size_t role = 0; role < roles.size(); ++role) {
    if (!llvm::is_contained(roles, role))
      return parser.emitError(parser.getNameLoc(), "expected each dimension of the layout once");
    positions.push_back(llvm::find(roles, role) - roles.begin());
  }
  return success();
}

void printLayout(AsmPrinter &printer, StringRef letters, ArrayRef<int64_t> positions) {
  SmallVector<std::string> names(positions.size());
  for (auto [role, position] : llvm::enumerate(positions))
    names[position] = role < 2 ? letters.substr(role, 1).str() : std::to_string(role - 2);
  printer << '[' << llvm::join(names, ", ") << ']';
}

} // namespace

Attribute ConvDimsAttr::parse(AsmParser &parser, Type /*type*/) {
  SmallVector<int64_t> input, kernel, output;
  if (parser.parseLess() || parseLayout(parser, "bf", input) || parser.parseKeyword("x") ||
      parseLayout(parser, "oi", kernel) || parser.parseArrow() || parseLayout(parser, "bf", output) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), input, kernel, output);
}

void ConvDimsAttr::print(AsmPrinter &printer) const {
  printLayout(printer << '<', "bf", getInput());
  printLayout(printer << 'x', "oi", getKernel());
  printLayout(printer << "->", "bf", getOutput());
  printer << '>';
}

Attribute keepOpaque(const Dialect &dialect, DialectAsmParser &parser) {
  Builder &builder = parser.getBuilder();
  return OpaqueAttr::get(builder.getStringAttr(dialect.getNamespace()), parser.getFullSymbolSpec(),
                         builder.getNoneType());
}

void StableHLODialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "stablehlo-trt/Dialect/StableHLO/Attributes.cpp.inc"
      >();
}

Attribute StableHLODialect::parseAttribute(DialectAsmParser &parser, Type type) const {
  StringRef mnemonic;
  Attribute attribute;
  return generatedAttributeParser(parser, &mnemonic, type, attribute).has_value() ? attribute
                                                                                  : keepOpaque(*this, parser);
}

void StableHLODialect::printAttribute(Attribute attribute, DialectAsmPrinter &printer) const {
  (void)generatedAttributePrinter(attribute, printer);
}

} // namespace mlir::stablehlo
