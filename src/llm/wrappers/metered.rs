//! Counting what each call costs.

use std::sync::Arc;

use crate::llm::{ModelClient, ModelError, ModelReply, ModelRequest, ModelUsage, Tokens};

/// Records each call on its request's meter.
pub(in crate::llm) struct Metered(pub Arc<dyn ModelClient>);

impl ModelClient for Metered {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        let result = self.0.complete(request).map(|reply| match reply.tokens {
            Some(tokens) if tokens.total() > 0 => reply,
            _ => {
                let output = request.counter.count(&reply.text);
                reply.with_tokens(request.expected.input, output)
            }
        });
        let tokens = Tokens::of(&result);
        request.meter.record(&ModelUsage {
            model: self.name().to_owned(),
            calls: 1,
            input_tokens: tokens.input,
            output_tokens: tokens.output,
            ..ModelUsage::default()
        });
        result
    }
}
