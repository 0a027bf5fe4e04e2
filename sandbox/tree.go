package sandbox

import (
	"archive/tar"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// node is a file, folder or symbolic link of a workspace. No node lies below a link,
// so unpacking a tree never writes through one.
type node struct {
	kind       Kind
	executable bool
	content    *io.SectionReader
	target     string
	children   map[string]*node
}

func newFolder() *node { return &node{kind: Folder, children: map[string]*node{}} }

// put places leaf at a clean path, in place of whatever is in its way, and returns how many nodes it made.
func (n *node) put(at string, leaf *node) (made int) {
	name, rest, deeper := strings.Cut(at, "/")
	if !deeper && leaf.kind != Folder {
		n.children[name] = leaf
		return 1
	}
	if child := n.children[name]; child == nil || child.kind != Folder {
		n.children[name] = newFolder()
		made = 1
	}
	if deeper {
		made += n.children[name].put(rest, leaf)
	}
	return made
}

func (n *node) find(at string) *node {
	for name := range strings.SplitSeq(at, "/") {
		if n = n.children[name]; n == nil {
			break
		}
	}
	return n
}

// withoutTopFolder returns the only child if that is a folder, and otherwise n.
func (n *node) withoutTopFolder() *node {
	for _, child := range n.children {
		if len(n.children) == 1 && child.kind == Folder {
			return child
		}
	}
	return n
}

// all yields every node below n with its path, parents first and in the order of names.
func (n *node) all(yield func(string, *node) bool) { n.descend("", yield) }

func (n *node) descend(prefix string, yield func(string, *node) bool) bool {
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		child, at := n.children[name], path.Join(prefix, name)
		if !yield(at, child) || !child.descend(at, yield) {
			return false
		}
	}
	return true
}

func (n *node) writeTar(to io.Writer) error {
	archive, now := tar.NewWriter(to), time.Now().Truncate(time.Second)
	for at, child := range n.all {
		// The GNU format takes names of any length, in any encoding.
		header := tar.Header{Format: tar.FormatGNU, Name: at, Mode: 0o755, ModTime: now}
		switch child.kind {
		case Folder:
			header.Typeflag, header.Name = tar.TypeDir, at+"/"
		case Symlink:
			header.Typeflag, header.Linkname = tar.TypeSymlink, child.target
		default:
			header.Typeflag, header.Size = tar.TypeReg, child.content.Size()
			if !child.executable {
				header.Mode = 0o644
			}
		}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		if header.Size > 0 {
			if _, err := io.Copy(archive, io.NewSectionReader(child.content, 0, header.Size)); err != nil {
				return err
			}
		}
	}
	return archive.Close()
}
