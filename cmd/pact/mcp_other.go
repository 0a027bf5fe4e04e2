//go:build !linux

package main

func releaseStartupCode() error { return nil }
