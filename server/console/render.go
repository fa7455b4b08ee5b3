package console

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/charter-governance/charter/server/model"
)

// pages holds each page's template, by name, within the layout. Commands other than serve never pay for parsing them.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(templateFuncs).ParseFS(assets, "templates/shared/*.html"))
	files, _ := fs.Glob(assets, "templates/*.html") // The pattern is well formed.
	byName := map[string]*template.Template{}
	for _, file := range files {
		byName[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(assets, file))
	}
	return byName
})

var templateFuncs = template.FuncMap{
	"ago":        func(t timestamp) string { return ago(time.Since(t.AsTime())) },
	"answerWord": answerWord,
	"arguments":  arguments,
	"atRevision": atRevision,
	"builtin":    func(ruleID string) bool { return strings.HasPrefix(ruleID, model.BuiltinRulePrefix) },
	"clip":       func(width int, text string) string { return model.ClipChars(text, width) },
	"count":      model.Count,
	"link":       link,
	"openCount":  openFindings,
	"percent":    percent,
	"prose":      prose,
	"sentence":   sentence,
	"shortHash":  shortHash,
	"skillLink":  skillLink,
	"static":     staticLink,
	"tone":       tone,
	"trim":       strings.TrimSpace,
	"word":       word,
	"worstFirst": worstFirst,
}

// staticLink returns an address that changes whenever the file does.
func staticLink(name string) (string, error) {
	data, err := assets.ReadFile("static/" + name)
	sum := sha256.Sum256(data)
	return fmt.Sprintf("/static/%s?v=%x", name, sum[:6]), err
}

func (v *visit) show(name, title string, page any) error {
	if v.Problem != nil {
		return v.render(v.Problem.Status, name, title, page)
	}
	return v.render(http.StatusOK, name, title, page)
}

// showUnlessFailed takes the error of the call that fetched the page's data.
func (v *visit) showUnlessFailed(name, title string, page any, err error) error {
	if err != nil {
		return err
	}
	return v.show(name, title, page)
}

// render sends nothing unless the whole page could be made.
func (v *visit) render(code int, name, title string, page any) error {
	v.Title, v.Page, v.Notice = title, page, v.takeNotice()
	var html bytes.Buffer
	if err := pages()[name].Execute(&html, v); err != nil {
		return fmt.Errorf("rendering page %s: %w", name, err)
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(code)
	_, _ = v.w.Write(reveal(html.Bytes())) // It fails only if the browser has closed the connection.
	return nil
}

// redirect sends the browser to a page, which shows the notice once.
func (v *visit) redirect(address, notice string) error {
	if notice != "" {
		v.leaveNotice(notice)
	}
	http.Redirect(v.w, v.r, address, http.StatusSeeOther)
	return nil
}
