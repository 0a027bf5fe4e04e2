// Package crash holds the test that kills the real binary under load, and
// checks that nothing it said is lost and that no one is paid twice.
//
// SIGKILL leaves the OS's page cache intact, so this shows that the server
// writes before it answers and recovers its work, not that it syncs.
package crash
