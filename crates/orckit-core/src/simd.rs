//! Chooses vector instructions at run time, so that one binary is fast on every processor.

use std::sync::LazyLock;

/// A set of vector instructions. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// What the build target guarantees: SSE2 on x86-64, NEON on aarch64.
    Portable,
    /// AVX2 with BMI1, BMI2, FMA, LZCNT, POPCNT and PCLMULQDQ.
    Avx2,
    /// AVX-512 F, BW, CD, DQ, VL, VBMI and VBMI2: Ice Lake, Zen 4 and later.
    Avx512,
}

impl Level {
    /// The processor's level, lowered by `ORCKIT_SIMD=avx2` or `ORCKIT_SIMD=portable`.
    #[inline]
    pub fn get() -> Self {
        static LEVEL: LazyLock<Level> = LazyLock::new(|| {
            Level::detect().min(match std::env::var("ORCKIT_SIMD").as_deref() {
                Ok("portable") => Level::Portable,
                Ok("avx2") => Level::Avx2,
                _ => Level::Avx512,
            })
        });
        *LEVEL
    }

    fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2", "bmi1", "bmi2", "fma", "lzcnt", "popcnt", "pclmulqdq") {
                let wide = has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
                    && has!("avx512vbmi", "avx512vbmi2");
                return if wide { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Portable
    }
}

/// Runs `kernel` compiled for the processor's [`Level`], so that its plain loops are vectorised.
///
/// Only inlined code gains: mark the closure and the functions that it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,popcnt,pclmulqdq")]
        fn avx2<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        #[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,popcnt,pclmulqdq")]
        #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
        #[target_feature(enable = "avx512vbmi,avx512vbmi2")]
        fn avx512<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        match Level::get() {
            // SAFETY: the level was detected from exactly the features that `avx512` enables.
            Level::Avx512 => return unsafe { avx512(kernel) },
            // SAFETY: likewise for `avx2`.
            Level::Avx2 => return unsafe { avx2(kernel) },
            Level::Portable => {}
        }
    }
    kernel()
}
