package sandbox

// Workspace is the files that a check sees.
type Workspace struct{}
