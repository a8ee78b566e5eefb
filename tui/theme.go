package tui

import (
	"strconv"

	"github.com/charmbracelet/colorprofile"
)

// A color is the terminal's default (0), an entry of its palette, or RGB.
type color uint32

const (
	palette color = 1 << 24
	rgb     color = 2 << 24
)

type attrs uint8

const (
	bold attrs = 1 << iota
	faint
	italic
	underline
	reverse
)

type style struct {
	fg, bg color
	attrs  attrs
}

// over returns s with the attributes of base added, and with its colours where s has none.
func (s style) over(base style) style {
	if s.fg == 0 {
		s.fg = base.fg
	}
	if s.bg == 0 {
		s.bg = base.bg
	}
	s.attrs |= base.attrs
	return s
}

func (s style) with(a attrs) style {
	s.attrs |= a
	return s
}

func (s style) appendSGR(b []byte) []byte {
	b = append(b, "\x1b[0"...)
	for i, code := range []byte("12347") {
		if s.attrs&(1<<i) != 0 {
			b = append(b, ';', code)
		}
	}
	return append(s.bg.appendSGR(s.fg.appendSGR(b, '3'), '4'), 'm')
}

func (c color) appendSGR(b []byte, layer byte) []byte {
	channel := func(b []byte, v color) []byte { return strconv.AppendInt(append(b, ';'), int64(v&0xff), 10) }
	switch {
	case c == 0:
		return b
	case c&rgb != 0:
		return channel(channel(channel(append(b, ';', layer, '8', ';', '2'), c>>16), c>>8), c)
	case c&0xff < 8:
		return append(b, ';', layer, '0'+byte(c))
	}
	return channel(append(b, ';', layer, '8', ';', '5'), c)
}

// A tint is how one side of a diff looks: its lines, their changed words, and their signs.
type tint struct{ line, word, sign style }

type theme struct {
	dim, rule, accent, good, warn, danger, note style
	bar, cursor, idleCursor, header, match      style
	added, deleted, mine, theirs                tint
	// syntax is nil where code is not coloured.
	syntax []style
}

func newTheme(profile colorprofile.Profile, dark bool) *theme {
	if profile < colorprofile.ANSI256 {
		return basicTheme(profile == colorprofile.ANSI)
	}
	// Each colour is given for a dark and a light terminal, as RGB and as one of 256. The renderer
	// would turn a faint RGB background into a grey, so the 256 are chosen by hand.
	choose := func(darkRGB, dark256, lightRGB, light256 color) color {
		switch {
		case dark && profile == colorprofile.TrueColor:
			return rgb | darkRGB
		case dark:
			return palette | dark256
		case profile == colorprofile.TrueColor:
			return rgb | lightRGB
		}
		return palette | light256
	}
	var (
		ink    = choose(0xdde2e8, 254, 0x22272e, 235)
		grey   = style{fg: choose(0x8b949e, 246, 0x66707a, 242)}
		red    = style{fg: choose(0xf77f77, 210, 0xc4232d, 124)}
		green  = style{fg: choose(0x62cc74, 114, 0x177532, 28)}
		yellow = style{fg: choose(0xe0b34a, 179, 0x8f5f00, 130)}
		blue   = style{fg: choose(0x6cb0f8, 75, 0x0a5fc6, 26)}
		purple = style{fg: choose(0xcba2f8, 183, 0x7a44d0, 91)}
		teal   = style{fg: choose(0x7fd0c8, 116, 0x0b6f78, 24)}
	)
	// A background always comes with its own text colour, in case the terminal's brightness was guessed wrong.
	on := func(bg color) style { return style{fg: ink, bg: bg} }
	return &theme{
		dim: grey, accent: blue, good: green, warn: yellow, danger: red, note: purple,
		rule:       style{fg: choose(0x454c56, 239, 0xc2c9d1, 250)},
		bar:        on(choose(0x262c35, 236, 0xe6eaef, 254)),
		header:     on(choose(0x1f2937, 235, 0xe9f0fa, 255)),
		cursor:     on(choose(0x2b4467, 24, 0xc6dcfa, 153)),
		idleCursor: on(choose(0x30363f, 237, 0xe1e5ea, 253)),
		match:      style{fg: palette | 16, bg: palette | 221},
		added:      tint{on(choose(0x16321f, 22, 0xe2f8e6, 194)), on(choose(0x22602f, 28, 0xa9e9b7, 157)), green},
		deleted:    tint{on(choose(0x3c1c20, 52, 0xfdeae8, 224)), on(choose(0x7a2b30, 88, 0xf9bcb8, 217)), red},
		mine:       tint{line: on(choose(0x172c47, 17, 0xdeedfd, 195)), sign: blue},
		theirs:     tint{line: on(choose(0x32234a, 53, 0xf2e8fd, 225)), sign: purple},
		syntax: []style{
			keyword: purple, name: blue, literal: teal, number: yellow, comment: grey.with(italic),
		},
	}
}

// basicTheme is for 16 colours, or none.
func basicTheme(colored bool) *theme {
	fg := func(c color) style {
		if !colored {
			return style{}
		}
		return style{fg: palette | c}
	}
	side := func(c color) tint { return tint{fg(c), fg(c).with(reverse), fg(c).with(bold)} }
	return &theme{
		dim: style{attrs: faint}, rule: style{attrs: faint}, accent: fg(6), good: fg(2), warn: fg(3),
		danger: fg(1), note: fg(5), bar: style{attrs: bold}, header: fg(6), cursor: style{attrs: reverse},
		idleCursor: style{attrs: bold}, match: style{attrs: underline | bold},
		added: side(2), deleted: side(1), mine: side(6), theirs: side(5),
	}
}

// A tone is a meaning, which the theme turns into a style.
type tone uint8

const (
	plain tone = iota
	dim
	strong
	good
	warn
	danger
	noted
	mine
	theirs
)

func (t *theme) tone(of tone) style {
	return [...]style{
		dim: t.dim, strong: {attrs: bold}, good: t.good, warn: t.warn, danger: t.danger, noted: t.note,
		mine: t.mine.sign.with(bold), theirs: t.theirs.sign.with(bold),
	}[of]
}

func (t *theme) status(s Status) style {
	switch s {
	case Added:
		return t.good
	case Deleted:
		return t.danger
	case Modified:
		return t.warn
	}
	return t.accent
}

// A phrase is some text with a tone.
type phrase struct {
	tone tone
	text string
}
