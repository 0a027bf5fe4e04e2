// Package crash holds the tests that kill the real binary under load, and
// check that nothing it said is lost and that no one is paid twice.
//
// SIGKILL leaves the OS's page cache intact, so it cannot show a missing sync. The
// tests with the build tag crash cut the power and fill the disk, on images that they mount.
package crash
