//! Owned buffers of any type, and the values that most often go wrong.

use quadriga_core::{C32, C64};
use quadriga_opencl::ErasedVector;

use crate::cpu::Buffer;
use crate::{BufferInfo, Literal, Type, Typed};

/// An owned buffer, on a little-endian host.
#[derive(Clone, Debug)]
pub struct Data {
    ty: Type,
    len: usize,
    words: Vec<u64>,
}

impl Data {
    /// `len` zeros.
    pub fn zeros(ty: Type, len: usize) -> Data {
        Data { ty, len, words: vec![0; (len * ty.size()).div_ceil(8)] }
    }

    /// The elements that `element` gives for each index.
    pub fn from_fn(ty: Type, len: usize, mut element: impl FnMut(usize) -> Literal) -> Data {
        let mut data = Data::zeros(ty, len);
        (0..len).for_each(|index| data.set(index, element(index)));
        data
    }

    /// A copy of `elements`.
    pub fn from_slice<T: Typed>(elements: &[T]) -> Data {
        Data::from_fn(T::TYPE, elements.len(), |index| elements[index].into())
    }

    /// The elements, which must be `T`s.
    pub fn to_vec<T: Typed>(&self) -> Vec<T> {
        (0..self.len).map(|i| T::from_literal(self.get(i)).expect("the buffer's type")).collect()
    }

    /// A writable view of its type and length, `offset` elements into a device's buffer.
    pub fn view_in<'a>(
        &self,
        buffer: &'a quadriga_opencl::Buffer,
        offset: usize,
    ) -> ErasedVector<'a> {
        macro_rules! of {
            ($type:ty) => {
                buffer.vector::<$type>(offset, self.len(), true).unwrap().into()
            };
        }
        match self.ty() {
            Type::Bool | Type::U8 => of!(u8),
            Type::I32 => of!(i32),
            Type::U32 => of!(u32),
            Type::I64 => of!(i64),
            Type::U64 => of!(u64),
            Type::F32 => of!(f32),
            Type::F64 => of!(f64),
            Type::C32 => of!(C32),
            Type::C64 => of!(C64),
        }
    }

    /// The elements' type.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// One element.
    pub fn get(&self, index: usize) -> Literal {
        let (size, mut bytes) = (self.ty.size(), [0; 16]);
        bytes[..size].copy_from_slice(&self.bytes()[index * size..][..size]);
        assert!(self.ty != Type::Bool || bytes[0] <= 1, "Bool {index} is the byte {}", bytes[0]);
        Literal::from_bits(self.ty, u128::from_le_bytes(bytes))
    }

    /// Replaces one element.
    pub fn set(&mut self, index: usize, value: Literal) {
        assert_eq!(value.ty(), self.ty);
        let size = self.ty.size();
        self.bytes_mut()[index * size..][..size]
            .copy_from_slice(&value.to_bits().to_le_bytes()[..size]);
    }

    /// The elements as a device holds them.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len * self.ty.size()]
    }

    /// The same, to be overwritten.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len * self.ty.size()]
    }

    /// The view that [`cpu::run`](crate::cpu::run) takes.
    pub fn buffer(&mut self) -> Buffer<'_> {
        let info = BufferInfo { ty: self.ty, len: self.len, writable: true };
        // SAFETY: the words are borrowed exclusively, hold the elements and are aligned for any.
        unsafe { Buffer::from_raw_parts(self.words.as_mut_ptr().cast(), info) }
    }
}

/// Whether two values have the same bits, where any NaN counts as any other.
pub fn same_value(a: Literal, b: Literal) -> bool {
    match (a, b) {
        (Literal::F32(x), Literal::F32(y)) if x.is_nan() => y.is_nan(),
        (Literal::F64(x), Literal::F64(y)) if x.is_nan() => y.is_nan(),
        (Literal::C32(z), Literal::C32(w)) => {
            same_value(z.re.into(), w.re.into()) && same_value(z.im.into(), w.im.into())
        }
        (Literal::C64(z), Literal::C64(w)) => {
            same_value(z.re.into(), w.re.into()) && same_value(z.im.into(), w.im.into())
        }
        _ => a == b,
    }
}

/// Zeros, extremes, ties, the limits of narrower types and shift counts, infinities and NaN.
pub fn edge_values(ty: Type) -> Vec<Literal> {
    let limits = [8, 24, 31, 32, 53, 63, 64].map(|bits| 1i128 << bits);
    let whole = [0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 65].into_iter();
    let whole = whole.chain(limits.into_iter().flat_map(|limit| [limit - 1, limit, limit + 1]));
    let candidates: Vec<Literal> = if ty.is_complex() {
        let parts = [0.0, -0.0, 1.0, -2.5, 1e30, f64::INFINITY, f64::NAN];
        let parts = parts.map(|part| Literal::number(ty.part(), part).to_bits());
        let pairs = parts.iter().flat_map(|re| parts.map(|im| re | im << (4 * ty.size())));
        pairs.map(|bits| Literal::from_bits(ty, bits)).collect()
    } else if ty.is_float() {
        let single = [1e-45, f32::MIN_POSITIVE, 0.5f32.next_down(), f32::MAX].map(f64::from);
        let double = [5e-324, f64::MIN_POSITIVE, 0.5f64.next_down(), f64::MAX];
        let others = [0.1, 0.5, 1.5, 2.5, f64::INFINITY, f64::NAN];
        let all = whole.map(|n| n as f64).chain(single).chain(double).chain(others);
        all.flat_map(|x| [x, -x]).map(|x| Literal::number(ty, x)).collect()
    } else {
        whole.flat_map(|n| [n, -n]).map(|n| Literal::from_bits(ty, n as u128)).collect()
    };
    let mut seen = std::collections::HashSet::new();
    candidates.into_iter().filter(|&value| seen.insert(value)).collect()
}
