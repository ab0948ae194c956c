// A real C++ program for LLVM's profiles. The standard library gives it thousands of functions.
#include <iostream>
#include <map>
#include <memory>
#include <regex>

namespace
{
struct Report {
	virtual ~Report() = default;
	virtual void add(const std::string &word) = 0;
};

struct Counts : Report {
	std::map<std::string, int> counts;
	void add(const std::string &word) override
	{
		std::cout << word << ' ' << ++counts[word] << '\n';
	}
};
} // namespace

// Counts the matches of the pattern in the first argument.
int main(int count, char **arguments)
try {
	const std::string text = "the quick brown fox jumps over the lazy dog 42 times";
	const std::regex pattern(count > 1 ? arguments[1] : "the");
	const std::unique_ptr<Report> report(new Counts);

	for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end;
	     ++match)
		report->add(match->str());
	return !std::regex_search(std::wstring(text.begin(), text.end()), std::wregex(L"f.x"));
} catch (const std::exception &) {
	return 1;
}
