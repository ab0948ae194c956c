// An input for the front end, without headers so that a run is as short as a start-up.
namespace shapes
{
struct Shape {
	virtual ~Shape() = default;
	virtual double area() const = 0;
};

template <int Sides> struct Polygon final : Shape {
	static constexpr double factor = Sides == 4 ? 1.0 : 0.43;
	double side;

	explicit Polygon(double side) : side(side)
	{
	}
	double area() const override
	{
		return factor * side * side;
	}
};

template <typename Measure, typename... Each> auto total(Measure measure, const Each &...each)
{
	return (measure(each) + ...);
}
} // namespace shapes

int main()
{
	const shapes::Polygon<3> triangle(2);
	const auto area = [](const shapes::Shape &shape) { return shape.area(); };

	try {
		if (shapes::total(area, triangle, shapes::Polygon<4>{ 1 }) < 0)
			throw 1;
	} catch (int status) {
		return status;
	}
}
