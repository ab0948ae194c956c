// Its start is in three parts: the value of a variable, and two inits.
package busy

import "time"

var Rounds = Spin(20 * time.Millisecond)

func init() { Spin(10 * time.Millisecond) }

func init() { Spin(10 * time.Millisecond) }

var sum int

//go:noinline
func add() {
	for number := 0; number < 10000; number++ {
		sum += number
	}
}

//go:noinline
func Spin(duration time.Duration) (rounds int) {
	for start := time.Now(); time.Since(start) < duration; rounds++ {
		add()
	}
	return
}
