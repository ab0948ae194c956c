package idle

import "time"

func init() { time.Sleep(25 * time.Millisecond) }
