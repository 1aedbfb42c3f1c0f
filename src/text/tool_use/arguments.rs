//! The values in a call's arguments, decoded, whether the call is JSON, tags or a fence.

use super::{calls, elements};
use crate::text::escapes::{string_length, unescape};

/// One string or number that a call passes, with the key nearest before it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Argument {
    pub key: String,
    pub value: String,
}

/// The arguments in JSON. Input of any other form is one value with no key.
pub(crate) fn of(input: &str) -> Vec<Argument> {
    if !input.trim_start().starts_with(['{', '[']) {
        return vec![Argument { key: String::new(), value: input.to_owned() }];
    }
    let mut arguments = Vec::new();
    let mut key = String::new();
    let mut rest = input;
    loop {
        let (between, inside) = rest.split_once('"').unwrap_or((rest, ""));
        let scalars = between.split([',', ':', '[', ']', '{', '}']).map(str::trim);
        for scalar in scalars.filter(|scalar| scalar.ends_with(|last: char| last.is_ascii_digit()))
        {
            arguments.push(Argument { key: key.clone(), value: scalar.to_owned() });
        }
        if inside.is_empty() {
            return arguments;
        }
        let length = string_length(inside);
        let string = unescape(&inside[..length]).into_owned();
        rest = inside.get(length + 1..).unwrap_or("");
        if rest.trim_start().starts_with(':') {
            key = string;
        } else {
            arguments.push(Argument { key: key.clone(), value: string });
        }
    }
}

/// The arguments in JSON that also holds the tool's name.
pub(crate) fn of_envelope(json: &str) -> Vec<Argument> {
    let mut arguments = of(json);
    if let Some(name) = arguments.iter().position(|argument| argument.key == "name") {
        arguments.remove(name);
    }
    arguments
}

/// The arguments of the calls that are written in `text`.
pub(crate) fn of_prose(text: &str) -> Vec<Argument> {
    let (_, call) = calls::split_at_call(text);
    let parameters = call.split("<parameter").skip(1).filter_map(|parameter| {
        let (key, value) = parameter.split_once("</parameter>")?.0.split_once('>')?;
        let key = key.trim_start_matches(" name").trim_matches(['=', '"']);
        Some(Argument { key: key.to_owned(), value: value.trim_matches('\n').to_owned() })
    });
    let tagged: Vec<_> =
        parameters.chain(calls::tool_call_bodies(call).flat_map(of_envelope)).collect();
    if !tagged.is_empty() || call.starts_with("<function=") {
        return tagged;
    }
    if !calls::has_tagged_call(call) && elements::call_in(call).is_some_and(|(at, _)| at == 0) {
        let owned =
            |(key, value): (&str, &str)| Argument { key: key.to_owned(), value: value.to_owned() };
        return elements::arguments_of(call).into_iter().map(owned).collect();
    }
    let fenced =
        call.strip_prefix("```").and_then(|fence| fence.split_once('\n')?.1.rsplit_once("```"));
    let executed = || call.strip_prefix("<execute>")?.split_once("</execute>");
    let command = fenced.or_else(executed).map_or(call, |(command, _)| command).trim();
    let command = command.strip_prefix("ACTION:").map_or(command, str::trim_start);
    vec![Argument { key: "command".to_owned(), value: command.to_owned() }]
}

/// The longest value under one of `keys`, however the key is spelled.
pub(crate) fn value_of<'a>(arguments: &'a [Argument], keys: &[&str]) -> Option<&'a str> {
    let has_key = |argument: &&Argument| {
        let letters = argument.key.bytes().filter(|&byte| byte != b'_');
        let letters = letters.map(|byte| byte.to_ascii_lowercase());
        keys.iter().any(|key| letters.clone().eq(key.bytes()))
    };
    let values = arguments.iter().filter(has_key).map(|argument| argument.value.as_str());
    values.max_by_key(|value| value.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(arguments: Vec<Argument>) -> Vec<String> {
        arguments.into_iter().map(|Argument { key, value }| format!("{key}={value}")).collect()
    }

    #[test]
    fn every_notation_gives_keys_and_values() {
        let json = r#"{"path": "a\"b.py", "range": [3, 9], "all": true}"#;
        assert_eq!(pairs(of(json)), ["path=a\"b.py", "range=3", "range=9"]);
        let tags = "Look.\n<function=view>\n<parameter=path>\na.py\n</parameter>\n</function>";
        assert_eq!(pairs(of_prose(tags)), ["path=a.py"]);
        assert_eq!(pairs(of_prose("Look.\n```bash\nls -l\n```")), ["command=ls -l"]);
        let hermes = r#"<tool_call>{"name":"find","arguments":{"name":"Oslo"}}</tool_call>"#;
        assert_eq!(pairs(of_prose(hermes)), ["name=Oslo"]);
    }
}
