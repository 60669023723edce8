// Moves programs in and out of the core's MLIR: see Bridge.h.

#include "stablehlo-trt/Bridge/Bridge.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "stablehlo-trt/Dialect/StableHLO/StableHLO.h"
#include "stablehlo-trt/Dialect/TRT/TRT.h"
#include "stablehlo-trt/Passes.h"
#include "stablehlo-trt/Target.h"

#include <stdexcept>

namespace mlir::trt::bridge {
namespace {

/// A fresh context that collects its diagnostics.
class Session {
public:
  explicit Session(bool withDialects) {
    context.allowUnregisteredDialects();
    context.printOpOnDiagnostic(false);
    if (withDialects)
      context.loadDialect<func::FuncDialect, stablehlo::StableHLODialect, chlo::CHLODialect, TRTDialect>();
    context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
      record(diagnostic);
      for (Diagnostic &note : diagnostic.getNotes())
        record(note);
    });
  }

  OwningOpRef<ModuleOp> read(StringRef source, StringRef name = "") {
    // The lexer needs a terminating zero.
    return parseSourceString<ModuleOp>(source.str(), &context, name);
  }

  /// jaxlib prints inherent attributes as properties, whose set changes between its releases. A context
  /// that knows no op reads them all as one dictionary, and they become plain attributes there.
  OwningOpRef<ModuleOp> readWithProperties(StringRef generic) {
    Session scratch(/*withDialects=*/false);
    OwningOpRef<ModuleOp> module = scratch.read(generic);
    if (!module) {
      messages = std::move(scratch.messages);
      return nullptr;
    }
    module->walk([](Operation *op) {
      if (op->isRegistered())
        return;
      Attribute &stored = *op->getPropertiesStorage().as<Attribute *>();
      NamedAttrList attributes(op->getRawDictionaryAttrs());
      if (auto properties = dyn_cast_if_present<DictionaryAttr>(std::exchange(stored, nullptr)))
        attributes.append(properties.getValue());
      op->setAttrs(attributes);
    });
    return read(scratch.finish(*module).output.value_or(""));
  }

  Outcome fail() { return {std::nullopt, std::move(messages)}; }

  /// Version 4 is the last without properties, which jaxlib cannot read for a dialect that it lacks.
  Outcome finish(ModuleOp module) {
    BytecodeWriterConfig config;
    config.setDesiredBytecodeVersion(4);
    std::string bytecode;
    llvm::raw_string_ostream stream(bytecode);
    if (!module || failed(writeBytecodeToFile(module, stream, config)))
      return fail();
    return {std::move(bytecode), std::move(messages)};
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};

private:
  void record(Diagnostic &diagnostic) {
    static const char *const severities[] = {"note", "warning", "error", "remark"};
    messages.push_back({severities[static_cast<int>(diagnostic.getSeverity())],
                        describe(diagnostic.getLocation()), diagnostic.str()});
  }

  static std::string describe(Location location) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    if (auto place = location->findInstanceOf<FileLineColRange>())
      stream << place.getFilename().getValue() << ':' << place.getStartLine() << ':'
             << place.getStartColumn();
    else
      stream << location;
    return text;
  }

  std::vector<Message> messages;
};

} // namespace

void initialize() {
  registerPasses();
  llvm::install_fatal_error_handler(
      [](void *, const char *reason, bool) { throw std::runtime_error(reason); });
}

Outcome run(std::string_view generic, std::string_view pipeline) {
  Session session(/*withDialects=*/true);
  auto passes = PassManager::on<ModuleOp>(&session.context, OpPassManager::Nesting::Implicit);
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (failed(parsePassPipeline(pipeline, passes, stream)))
    return {std::nullopt, {{"error", "pipeline", problem}}};
  OwningOpRef<ModuleOp> module = session.readWithProperties(generic);
  if (!module || failed(verifyTarget(*module)))
    return session.fail();
  try {
    return succeeded(passes.run(*module)) ? session.finish(*module) : session.fail();
  } catch (const std::runtime_error &error) {
    // The IR may be half rewritten, so it is not safe to destroy.
    emitError(module.release().getLoc(), "the compiler failed: ") << error.what();
    return session.fail();
  }
}

Outcome parse(std::string_view text, std::string_view sourceName) {
  Session session(/*withDialects=*/true);
  return session.finish(session.read(text, sourceName).get());
}

Outcome print(std::string_view generic, bool locations) {
  Session session(/*withDialects=*/true);
  OwningOpRef<ModuleOp> module = session.readWithProperties(generic);
  if (!module)
    return session.fail();
  std::string text;
  llvm::raw_string_ostream stream(text);
  module->print(stream, OpPrintingFlags().enableDebugInfo(locations));
  return {std::move(text), {}};
}

std::vector<std::string> declaredOps() {
  Session session(/*withDialects=*/true);
  std::vector<std::string> names;
  for (RegisteredOperationName name : session.context.getRegisteredOperations())
    if (isa<stablehlo::StableHLODialect, chlo::CHLODialect>(name.getDialect()))
      names.push_back(name.getStringRef().str());
  return names;
}

std::vector<std::optional<std::string>> elementBytes(std::string_view bytecode) {
  Session session(/*withDialects=*/false);
  OwningOpRef<ModuleOp> module = session.read(bytecode);
  auto attributes = module ? module.get()->getAttrOfType<ArrayAttr>("strt.data") : nullptr;
  if (!attributes)
    throw std::invalid_argument("expected the bytecode of a module with a 'strt.data' array");
  std::vector<std::optional<std::string>> contents;
  for (Attribute attribute : attributes) {
    std::optional<ArrayRef<char>> data;
    if (auto dense = dyn_cast<DenseElementsAttr>(attribute))
      data = dense.getRawData();
    else if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute);
             resource && resource.getRawHandle().getBlob())
      data = resource.getData();
    contents.push_back(data ? std::optional(std::string(data->begin(), data->end())) : std::nullopt);
  }
  return contents;
}

} // namespace mlir::trt::bridge
