//! Colour on stdout, where it is wanted.

use clap::ColorChoice;
use clap::builder::styling::{AnsiColor, Style};

#[derive(clap::Args)]
pub(in crate::cli) struct Colour {
    /// When to use colour; auto is on a terminal, unless NO_COLOR is set
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

#[derive(Clone, Copy)]
pub(in crate::cli) struct Palette {
    is_on: bool,
}

impl Colour {
    pub fn palette(&self) -> Palette {
        let detected = || anstream::AutoStream::choice(&std::io::stdout());
        Palette {
            is_on: match self.color {
                ColorChoice::Auto => detected() != anstream::ColorChoice::Never,
                choice => choice == ColorChoice::Always,
            },
        }
    }
}

impl Palette {
    pub fn paint(self, style: Style, text: &str) -> String {
        if self.is_on { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    pub fn tint(self, colour: AnsiColor, text: &str) -> String {
        self.paint(colour.on_default(), text)
    }

    pub fn bold(self, text: &str) -> String {
        self.paint(Style::new().bold(), text)
    }

    pub fn dim(self, text: &str) -> String {
        self.paint(Style::new().dimmed(), text)
    }
}
