package docs_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchor returns the fragment that GitHub gives a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

type page struct {
	links   []string
	anchors map[string]bool
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	p := page{anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			first := anchor(string(node.Lines().Value(source)))
			unique := first
			for n := 1; p.anchors[unique]; n++ {
				unique = fmt.Sprintf("%s-%d", first, n)
			}
			p.anchors[unique] = true
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func TestLinksAndAnchorsResolve(t *testing.T) {
	t.Parallel()
	pages := map[string]page{}
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../docs/*/*.md"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			pages[path] = readPage(t, path)
		}
	}
	for path, p := range pages {
		for _, destination := range p.links {
			address, err := url.Parse(destination)
			require.NoError(t, err, path)
			if address.IsAbs() {
				continue
			}
			target := path
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(path), address.Path)
			}
			_, err = os.Stat(target)
			if assert.NoError(t, err, "a link in %s", path) && address.Fragment != "" {
				assert.True(t, pages[target].anchors[address.Fragment], "%s links to %s, which is no heading", path, destination)
			}
		}
	}
}
