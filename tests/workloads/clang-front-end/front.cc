// front CC1-ARGUMENT...: clang's front end without a code generator for any processor.
#include <clang/Frontend/CompilerInstance.h>
#include <clang/FrontendTool/Utils.h>
#include <llvm/Passes/PassPlugin.h>

// Debian's libraries call this, but come without Polly.
llvm::PassPluginLibraryInfo getPollyPluginInfo()
{
	return { LLVM_PLUGIN_API_VERSION, "none", "", [](llvm::PassBuilder &) {} };
}

int main(int count, const char **arguments)
{
	clang::CompilerInstance compiler;

	compiler.createDiagnostics();
	if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(),
						       { arguments + 1, arguments + count },
						       compiler.getDiagnostics()))
		return 2;
	compiler.createDiagnostics();
	return !clang::ExecuteCompilerInvocation(&compiler);
}
