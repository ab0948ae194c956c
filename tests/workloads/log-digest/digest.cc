// digest THREADS LINES: each thread makes up that many lines of a web server's log, parses them and
// sums them up. Built without inlining, it spends its time in hundreds of the C++ library's small
// functions, which is the hardest case for a tool that leaves anything in a function's way.
#include <algorithm>
#include <future>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{

struct Request {
	std::string client, path;
	int status;
	long bytes;
};

struct Page {
	std::set<std::string> clients;
	std::map<int, long> statuses;
	std::vector<long> sizes;
};

std::string make_line(std::mt19937 &random)
{
	const auto below = [&](int limit) {
		return std::uniform_int_distribution<>(0, limit - 1)(random);
	};
	std::ostringstream line;

	line << "10.0." << below(8) << '.' << below(256) << " GET /shelf" << below(20) << "/item"
	     << std::setw(3) << std::setfill('0') << below(50) << ' ' << (below(10) ? 200 : 404)
	     << ' ' << below(100000);
	return line.str();
}

std::unique_ptr<Request> parse(const std::string &line, const std::regex &form)
{
	std::smatch parts;

	if (!std::regex_match(line, parts, form))
		throw std::runtime_error("not a request: " + line);
	return std::make_unique<Request>(
		Request{ parts[1], parts[2], std::stoi(parts[3]), std::stol(parts[4]) });
}

long digest(unsigned seed, long lines)
{
	const std::regex form(R"(([\d.]+) (?:GET|POST) (\S+) (\d{3}) (\d+))");
	std::unordered_map<std::string, Page> pages;
	std::mt19937 random(seed);

	while (lines-- > 0) {
		const auto request = parse(make_line(random), form);
		Page &page = pages[request->path];

		page.clients.insert(request->client);
		page.statuses[request->status]++;
		page.sizes.push_back(request->bytes);
	}
	return std::accumulate(pages.begin(), pages.end(), 0L, [](long sum, auto &entry) {
		Page &page = entry.second;

		std::sort(page.sizes.begin(), page.sizes.end());
		return sum + page.sizes[page.sizes.size() / 2] + page.statuses[404] +
		       static_cast<long>(page.clients.size());
	});
}

} // namespace

int main(int count, char **arguments)
try {
	std::vector<std::future<long>> others;

	if (count != 3)
		throw std::invalid_argument("usage: digest THREADS LINES");
	const long lines = std::stol(arguments[2]);

	for (unsigned thread = 1; thread < std::stoul(arguments[1]); thread++)
		others.push_back(std::async(std::launch::async, digest, thread, lines));
	std::cout << digest(0, lines) << '\n';
	for (auto &other : others)
		std::cout << other.get() << '\n';
} catch (const std::exception &failure) {
	std::cerr << failure.what() << '\n';
	return 1;
}
