//! Made-up names with the shapes and lengths of those in machine-learning profiles.

const ELEMENT_TYPES: [&str; 4] = ["float", "c10::BFloat16", "c10::Half", "long"];
const OPERATIONS: [&str; 7] = ["Add", "Mul", "Gelu", "Fill", "Dropout", "Sqrt", "Clamp"];
const COUNTER_BLOCKS: [&str; 5] = ["SQ", "TCC", "TCP", "GRBM", "TA"];
const COUNTER_EVENTS: [&str; 6] = ["WAVES", "HIT", "MISS", "BUSY_CYCLES", "READ", "WRITE"];

pub(crate) const COLLECTIVE: &str = "ncclDevKernel_Generic_4(ncclDevKernelArgsStorage<4096ul>)";

/// The name of a compute kernel: 20 to 450 bytes, and different for each `index`.
pub(crate) fn kernel(index: usize) -> String {
    let variant = index / 5;
    let element = ELEMENT_TYPES[variant % ELEMENT_TYPES.len()];
    let operation = OPERATIONS[variant % OPERATIONS.len()];
    let tile = 64 + 16 * variant;
    match index % 5 {
        0 => format!(
            "Cijk_Alik_Bljk_BBS_BH_Bias_HAS_SAV_UserArgs_MT{tile}x128x64_MI16x16x1_SN_LDSB1_AFC1_AFEM1_ASEM1_CLR1_EPS0_\
             GRVWA8_GRVWB8_GSUAMB_ISA942_IU1_K1_LBSPPA512_LBSPPB512_LPA16_LPB16_LRVW8_MIAV0_MIWT4_4_NTn1_PGR2_PLR1_\
             SIA3_SS1_SVW4_TLDS1_VWA4_VWB4_WS64_WG32_8_1"
        ),
        1 => format!("attention_forward_d{tile}"),
        2 => {
            let functor = format!("at::native::{operation}Functor{variant}<{element}>");
            format!(
                "void at::native::vectorized_elementwise_kernel<4, {functor}, std::array<char*, 3ul> >\
                 (int, {functor}, std::array<char*, 3ul>)"
            )
        }
        3 => format!(
            "void layer_norm_kernel<{element}, float, {tile}>(int, float, {element} const*, {element} const*, {element}*)"
        ),
        _ => {
            let reduction = format!(
                "at::native::ReduceOp<{element}, at::native::func_wrapper_t<float, at::native::{operation}Functor<float> >, \
                 unsigned int, {element}, 4>"
            );
            format!("void at::native::reduce_kernel<{tile}, 1, {reduction} >({reduction})")
        }
    }
}

/// The name of a hardware counter, different for each `index`.
pub(crate) fn counter(index: usize) -> String {
    // The two lengths share no factor, so every pair occurs before one repeats.
    let name = format!(
        "{}_{}",
        COUNTER_BLOCKS[index % COUNTER_BLOCKS.len()],
        COUNTER_EVENTS[index % COUNTER_EVENTS.len()]
    );
    match index / (COUNTER_BLOCKS.len() * COUNTER_EVENTS.len()) {
        0 => name,
        round => format!("{name}_{round}"),
    }
}
