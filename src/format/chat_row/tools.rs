//! Any provider's tool schemas in OpenAI's form.

use crate::format::json::Json;
use crate::text::escapes::minify;

/// Tool schemas in OpenAI's form, and how many entries were not functions and are left out.
pub(crate) fn function_tools<'t>(tools: &'t str) -> (Option<String>, usize) {
    let list =
        Json::parse(tools.as_bytes()).ok().map(|json| json.fields().get("tools").unwrap_or(json));
    let Some(list) = list.filter(|list| list.is_array()) else {
        return (None, 1);
    };
    // Gemini groups its functions, and Bedrock wraps each.
    let unwrapped = |entry: Json<'t>| {
        let fields = entry.fields();
        let group = fields.first_of(&["functionDeclarations", "function_declarations"]);
        group.map_or_else(|| vec![fields.get("toolSpec").unwrap_or(entry)], Json::elements)
    };
    let entries = Vec::from_iter(list.elements().into_iter().flat_map(unwrapped));
    let functions: Vec<String> = entries.iter().copied().filter_map(function_tool).collect();
    let written = (!functions.is_empty()).then(|| minify(&format!("[{}]", functions.join(","))));
    (written, entries.len() - functions.len())
}

fn function_tool(tool: Json<'_>) -> Option<String> {
    let outer = tool.fields();
    let function = match outer.first_of(&["function"]) {
        Some(function) => function.0.to_owned(),
        None => {
            let mut members = vec![format!(r#""name":{}"#, outer.first_of(&["name"])?.0)];
            members.extend(
                outer.get("description").map(|text| format!(r#""description":{}"#, text.0)),
            );
            let schemas = [
                "parameters",
                "input_schema",
                "inputSchema",
                "parametersJsonSchema",
                "parameters_json_schema",
            ];
            let schema = schemas.iter().find_map(|key| outer.get(key));
            let schema = schema.map(|schema| schema.fields().get("json").unwrap_or(schema));
            members.extend(schema.map(|schema| format!(r#""parameters":{}"#, schema.0)));
            format!("{{{}}}", members.join(","))
        }
    };
    Some(format!(r#"{{"type":"function","function":{function}}}"#))
}
