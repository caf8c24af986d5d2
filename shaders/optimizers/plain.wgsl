// Plain SGD steps along ĝ.

fn direction(k: u32, q: u32, gradient: vec4f) -> vec4f {
    return gradient;
}
