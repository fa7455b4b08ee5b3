package runners

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
)

// JUnit is the format of a JUnit XML report, which any runner may write.
const JUnit = "junit"

// ReadJUnit counts the test cases of one or more JUnit reports. The suites' own counts only ever add a failure.
func ReadJUnit(report string) (*Tally, error) {
	decoder := xml.NewDecoder(strings.NewReader(report))
	// The report is already text, whatever encoding it declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	result := &Tally{}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && result.Closed() {
			return result, nil
		}
		if err != nil {
			return nil, err
		}
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "testsuite", "testsuites":
			result.Summaries = 1
			result.Broken = result.Broken || slices.ContainsFunc(element.Attr, func(a xml.Attr) bool {
				return (a.Name.Local == "failures" || a.Name.Local == "errors") && number(a.Value) > 0
			})
		case "testcase":
			var outcome struct {
				Failure *struct{} `xml:"failure"`
				Error   *struct{} `xml:"error"`
				Skipped *struct{} `xml:"skipped"`
			}
			switch err := decoder.DecodeElement(&outcome, &element); {
			case err != nil:
				return nil, err
			case outcome.Failure != nil || outcome.Error != nil:
				result.Failed++
			case outcome.Skipped != nil:
				result.Skipped++
			default:
				result.Passed++
			}
		}
	}
}
