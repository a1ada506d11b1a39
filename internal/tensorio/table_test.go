package tensorio

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const want = "x=float32 [2,3] [[1.5,-2.0,1234.5],[0.125,5.0,6.0]]"
	const inOrder = "takes the columns in the file's order"
	var readings []reading
	for _, c := range [][3]string{
		{"plain", "1.5,-2,1234.5\n0.125,5,6"},
		{"header", "a,b,c\n1.5,-2,1234.5\n0.125,5,6\n", inOrder},
		{"header with the key", "x,y,z\n1.5,-2,1234.5\n0.125,5,6\n", inOrder},
		{"Windows", "\ufeffa,b,c\r\n1.5,-2,1234.5\r\n0.125,5,6\r\n\r\n,,\r\n", inOrder},
		{"old Mac", "1.5,-2,1234.5\r0.125,5,6\r"},
		{"tabs", "a b\tc\td\n1.5\t-2\t1234.5\n0.125\t5\t6\n", inOrder},
		{"savetxt", "# a b c\n1.500e+00 -2.000e+00 1.2345e+03\n1.250e-01 5.000e+00 6.000e+00\n# end\n", inOrder},
		{"savetxt with commas", "# a,b,c\n1.5,-2,1234.5\n0.125,5,6\n", inOrder},
		{"aligned", "  1.5   -2  1234.5\n0.125    5       6 \n"},
		{"spaced", "1.5, -2, 1234.5\n0.125, 5, 6\n"},
		{"quoted", `"a,1","b` + "\n" + `2",c` + "\n" + `"1.5","-2","1,234.5"` + "\n0.125,5,6", inOrder},
		{"index", ",a,b,c\n0,1.5,-2,1234.5\n1,0.125,5,6\n", inOrder},
		{"index read back", "Unnamed: 0,a,b,c\n0,1.5,-2,1234.5\n1,0.125,5,6\n", inOrder},
		{"numbered index", ",0,1,2\n0,1.5,-2,1234.5\n1,0.125,5,6\n", "as pandas does"},
		{"numbered", "0,1,2\n1.5,-2.0,1234.5\n0.125,5.0,6.0\n", "as pandas does"},
		{"spare delimiters", "1.5,-2,1234.5,\n0.125,5,6,\n"},
		{"decimal commas", "1,5;-2;1234,5\n0,125;5;6\n"},
		{"grouped", "a;b;c\n1,5;\u22122;1.234,5\n0,125;5;6\n", inOrder},
		{"grouped by spaces", "a;b;c\n1,5;-2;1\u202f234,5\n0,125;5;6\n", inOrder},
		{"quoted decimal commas", `"1,5",-2,"1234,5"` + "\n" + `"0,125",5,6`},
		{"Excel's hint", "sep=;\n1.5;-2;1234.5\n0.125;5;6\n"},
		{"title", "Sizes, 2024\n\na,b,c\n1.5,-2,1234.5\n0.125,5,6\n", "line 1 as a title"},
		{"padded title", "Sizes of 2024;;\n;;\na;b;c\n1,5;-2;1234,5\n0,125;5;6\n", "line 1 as a title"},
		{"spacer", "1.5,-2,1234.5\n\n,,\n0.125,5,6\n", "line 3"},
		{"joined", "a,b,c\n1.5,-2,1234.5\na,b,c\n0.125,5,6\n", "repeats the header"},
	} {
		readings = append(readings,
			reading{name: c[0], data: c[1], inputs: x(dense.Float32, open, 3), want: want, note: c[2]})
	}
	checkReadings(t, "a.csv", readings)
}

func TestTablesThatAreRefused(t *testing.T) {
	var readings []reading
	for data, fault := range map[string]string{
		"":                       "empty",
		"a,b\n":                  "no row of values",
		"1,2\n3,\n":              `line 2, column 2 (input "x"): want float32, got an empty cell`,
		"1,\n3,4\n":              "line 1, column 2",
		"1,\n3,\n":               "empty cell",
		"1,abc\n3,4\n":           `line 1, column 2 (input "x"): want float32, got "abc"`,
		"NA,NA\n3,4\n":           "line 1, column 1",
		"#DIV/0!,2\n3,4\n":       `got "#DIV/0!"`,
		"1,2\n3\n5,6\n":          "line 2: want as many cells",
		"1,2\n3,4,5\n5,6\n":      "line 2: want as many cells",
		"1,2\nTotal,2\n":         `got "Total"`,
		"1,2\n3,0x10\n":          `got "0x10"`,
		"1,2\n3,4%\n":            `got "4%"`,
		"1,5;2.5\n":              "one decimal mark",
		"1,234\t5\n":             "thousands separator",
		"1,234;5.678\n":          "thousands separator",
		"1,5,2,5\n":              "decimal marks",
		"id,a,b\n1,2,3\n":        `headed "id", "a", "b"`,
		"1,2\n\"3,4\n5,6\n7,8\n": "line 2, column 1: the quote",
	} {
		readings = append(readings, reading{name: data, data: data, inputs: x(dense.Float32, open, 2), fault: fault})
	}
	checkReadings(t, "a.csv", readings)
}

func TestTableShapes(t *testing.T) {
	column := x(dense.Float32, open)
	checkReadings(t, "a.csv", []reading{
		{name: "column", data: "nan\n-inf\n", inputs: column, want: "x=float32 [2] [NaN,-Infinity]"},
		{name: "headed", data: "v\n1\n2\n", inputs: x(dense.Int32, open, 1), want: "x=int32 [2,1] [[1],[2]]",
			note: `"v"`},
		{name: "decimal commas", data: "x\n1,5\n2,25\n3\n", inputs: column, want: "x=float32 [3] [1.5,2.25,3.0]"},
		{name: "unnamed decimal commas", data: "v\n1,5\n2,25\n", inputs: column, want: "x=float32 [2] [1.5,2.25]",
			note: `"v"`},
		{name: "titled decimal commas", data: "Sizes, 2024\n\nx\n1,5\n2,25\n", inputs: column,
			want: "x=float32 [2] [1.5,2.25]", note: "line 1 as a title"},
		{name: "titled and unnamed", data: "Sizes\nv\n1,5\n2,25\n", inputs: column,
			want: "x=float32 [2] [1.5,2.25]", note: "line 1 as a title"},
		{name: "row", data: "1,2,3", inputs: column, want: "x=float32 [3] [1.0,2.0,3.0]"},
		{name: "scalar", data: "7\n", inputs: x(dense.Int32), want: "x=int32 [] 7"},
		{name: "flat rows", data: "1,2,3,4", inputs: x(dense.Int32, open, 2, 2),
			want: "x=int32 [1,2,2] [[[1,2],[3,4]]]"},
		{name: "grid", data: "1,2\n3,4", inputs: x(dense.Int32, open, 2, 2), want: "x=int32 [1,2,2] [[[1,2],[3,4]]]",
			note: "one example"},
		{name: "saved vector", data: "1\n2\n", inputs: x(dense.Int32, open, 2), want: "x=int32 [1,2] [[1,2]]",
			note: "one example"},
		{name: "counting", data: "0,1\n2,3", inputs: anyX(dense.Int32), want: "x=int32 [2,2] [[0,1],[2,3]]"},
		{name: "blank line", data: "1\n\n2\n", inputs: column, fault: "got a blank line"},
		{name: "blank first", data: "v\n\n2\n", inputs: column, fault: "line 2, column 1"},
		{name: "blank last", data: "v\n2\n\"\"\n", inputs: column, fault: "line 3, column 1"},
		{name: "faulty first", data: "v\nabout 1.5\n2\n", inputs: column, fault: "line 2, column 1"},
		{name: "grouped integers", data: "1.000;2\n", inputs: anyX(dense.Int32), fault: "thousands separator"},
		{name: "sentences", data: "x\none, two\nthree\n", inputs: x(dense.String, open),
			want: `x=string [2] ["one,two","three"]`},
		{name: "no header", data: "one\nx\n", inputs: x(dense.String, open), want: `x=string [2] ["one","x"]`,
			note: "the first too"},
	})
}

func TestColumnsBindByName(t *testing.T) {
	inputs := []Input{input("age", dense.Int64, open), input("home_city", dense.String, open, 1),
		input("ok", dense.Bool, open)}
	const want = `age=int64 [2] [31,9007199254740993]; home_city=string [2,1] [["a;b"],[""]]; ok=bool [2] [true,false]`
	checkReadings(t, "a.csv", []reading{
		{name: "plain", data: "ok,age,home_city\nTrue,31,a;b\n0,9007199254740993,\n", inputs: inputs, want: want},
		{name: "typed", data: "OK, Age, Home City\nTrue, 31, a;b\n0, 9007199254740993, \n", inputs: inputs, want: want},
		{
			name: "more", data: "People\n;id;ok;age;home_city\n0;p;1;31;\"a;b\"\n1;q;FALSE;9007199254740993;\n",
			inputs: inputs,
			want:   want, note: `match no input: "id"`,
		},
		{name: "shifted", data: "age,ok\n1,31,1\n2,32,0\n", inputs: inputs, fault: "as many cells as the header"},
		{name: "twice", data: "age,age\n1,2\n", inputs: inputs, fault: `2 columns are headed "age"`},
		{name: "none", data: "a,b\n1,2\n", inputs: inputs, fault: `line 1 has "a", "b", and the inputs are "age"`},
		{name: "wide", data: "age,x\n1,2\n", inputs: append(x(dense.Int32, open, 4), inputs...),
			fault: "a file of its own"},
	})
}

func TestReadLines(t *testing.T) {
	texts := x(dense.String, open)
	checkReadings(t, "a.txt", []reading{
		{name: "plain", data: "a\n\n b\n", inputs: texts, want: `x=string [3] ["a",""," b"]`},
		{name: "Windows", data: "\ufeffa\r\nb", inputs: x(dense.String, open, 1), want: `x=string [2,1] [["a"],["b"]]`},
		{name: "UTF-16", data: "\xff\xfe\xf6\x00\r\x00\n\x00", inputs: x(dense.String), want: `x=string [] "ö"`},
		{name: "bytes", data: "\xff\xfe\na", inputs: texts, want: `x=string [2] [{"b64": "//4="},"a"]`},
		{name: "blank end", data: "a\n\n", inputs: texts, want: `x=string [2] ["a",""]`, note: "blank line"},
		{name: "spaces at the end", data: "a\n \n", inputs: texts, want: `x=string [2] ["a"," "]`, note: "blank line"},
		{name: "numbers", data: "0 1 2\n3 4 5\n", inputs: x(dense.Float32, open, 3), want: counting},
		{name: "too many", data: "a\nb\n", inputs: x(dense.String), fault: "2 lines"},
	})
	checkReadings(t, "-",
		[]reading{{name: "no extension", data: " [1]", inputs: anyX(dense.Int8), want: "x=int8 [1] [1]"}})
	checkReadings(t, "a.mat", []reading{{name: "other extension", data: "1", inputs: texts, fault: ".npy, .npz"}})
}
