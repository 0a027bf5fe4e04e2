//go:build !unix

package api

import "math"

func fileLimit() int { return math.MaxInt32 }
